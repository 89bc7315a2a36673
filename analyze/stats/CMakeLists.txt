add_library(analyze_stats STATIC
  delays.c deliveries.c excerpt.c filter.c names.c ports.c requests.c series.c shown.c spells.c
  stats.c sums.c time_use.c time_use_carry.c time_waits.c timeline.c transits.c waits.c)
target_link_libraries(analyze_stats PUBLIC analyze_model events util)
