script_test(adapter)
if(ENABLE_LTTNG)
  script_test(report)
endif()
