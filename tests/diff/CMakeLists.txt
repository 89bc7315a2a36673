script_test(stories LABELS asan)
if(ENABLE_LTTNG)
  script_test(recorded)
endif()
