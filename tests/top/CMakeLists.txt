if(ENABLE_LTTNG)
  script_test(terminal)
  script_test(relay LABELS asan)
endif()
