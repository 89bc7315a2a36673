add_library(analyze_stats STATIC deliveries.c excerpt.c filter.c names.c ports.c series.c stats.c
  sums.c timeline.c waits.c)
target_link_libraries(analyze_stats PUBLIC analyze_model events util)
