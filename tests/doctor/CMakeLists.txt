if(ENABLE_LTTNG)
  script_test(program LABELS asan)
  script_test(machine)
endif()
