add_executable(mktrace mktrace.c)
target_link_libraries(mktrace PRIVATE analyze_export)
