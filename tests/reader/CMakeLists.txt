add_executable(mktrace mktrace.c)
target_link_libraries(mktrace PRIVATE analyze_export)

if(ENABLE_LTTNG)
  script_test(recordings)
  script_test(losses)
  script_test(damage LABELS asan)
endif()
