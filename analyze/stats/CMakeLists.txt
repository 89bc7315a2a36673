add_library(analyze_stats STATIC delays.c deliveries.c excerpt.c filter.c names.c ports.c requests.c series.c
  spells.c stats.c shown.c time_use_carry.c sums.c timeline.c transits.c waits.c)
target_sources(analyze_stats PRIVATE time_use.c time_waits.c)
target_link_libraries(analyze_stats PUBLIC analyze_model events util)
