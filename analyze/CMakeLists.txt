add_subdirectory(reader)
add_subdirectory(model)
add_subdirectory(stats)
add_subdirectory(rules)
add_subdirectory(diff)

add_library(analyze STATIC analysis.c clocks.c clocks_bounds.c clocks_muting.c clocks_placing.c drift.c)
target_link_libraries(analyze PUBLIC analyze_reader analyze_rules analyze_stats)
add_subdirectory(digest)
