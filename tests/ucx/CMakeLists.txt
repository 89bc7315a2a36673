script_test(adapter)
if(ENABLE_LTTNG)
  script_test(report TIMEOUT 300)
endif()
