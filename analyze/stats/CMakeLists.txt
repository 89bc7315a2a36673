add_library(analyze_stats STATIC excerpt.c filter.c names.c ports.c series.c stats.c sums.c timeline.c)
target_link_libraries(analyze_stats PUBLIC analyze_model events util)
