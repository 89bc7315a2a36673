if(NOT ENABLE_LTTNG)
  return()
endif()

script_test(made-up LABELS asan)
script_test(patterns)
script_test(slow)
script_test(slow-stories LABELS asan)
