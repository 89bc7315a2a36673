if(ENABLE_LTTNG)
  script_test(demo LABELS asan)
  script_test(installed)
endif()
