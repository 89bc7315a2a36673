add_library(util STATIC clock.c debug.c error.c histogram.c log.c map.c outfile.c paths.c rank.c
  text.c tree.c units.c
  columns.c
  counters.c
  json_stream.c)
target_sources(util PRIVATE
  cpu_time.c
  cleanup.c
  memlock.c
  proc_stat.c
  process.c
  subprocess.c)
target_link_libraries(util PUBLIC ${CMAKE_DL_LIBS})
