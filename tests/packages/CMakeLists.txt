if(NOT ENABLE_LTTNG OR SANITIZE)
  return()
endif()

script_test(deb TIMEOUT 1200 LABELS packages)
script_test(rpm TIMEOUT 1200 LABELS packages)
script_test(driver-file TIMEOUT 1200 LABELS packages)
script_test(private-prefix LABELS packages)
set_tests_properties(packages/driver-file PROPERTIES DEPENDS packages/deb)
# They take long, so they start first.
set_tests_properties(packages/deb packages/rpm PROPERTIES COST 1000)
