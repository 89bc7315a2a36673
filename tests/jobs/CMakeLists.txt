if(NOT ENABLE_LTTNG)
  return()
endif()

script_test(patterns)
