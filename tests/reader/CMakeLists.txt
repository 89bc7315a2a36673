add_executable(mktrace mktrace.c)
target_link_libraries(mktrace PRIVATE analyze_export PkgConfig::JSONC)

script_test(edited LABELS asan)
if(ENABLE_LTTNG)
  script_test(recordings)
  script_test(losses)
  script_test(damage LABELS asan)
endif()
