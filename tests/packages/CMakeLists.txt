if(NOT ENABLE_LTTNG OR SANITIZE)
  return()
endif()

add_executable(load-in-order load-in-order.c)
target_link_libraries(load-in-order PRIVATE verbs_headers ${CMAKE_DL_LIBS})

script_test(autoload TIMEOUT 1200 LABELS packages)
script_test(deb TIMEOUT 1200 LABELS packages)
script_test(rpm TIMEOUT 1200 LABELS packages)
script_test(driver-file TIMEOUT 1200 LABELS packages)
script_test(private-prefix LABELS packages)
set_tests_properties(packages/autoload packages/driver-file PROPERTIES DEPENDS packages/deb)
# They take long, so they start first.
set_tests_properties(packages/deb packages/rpm PROPERTIES COST 1000)
