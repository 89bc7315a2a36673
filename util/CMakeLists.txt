add_library(util STATIC
  cleanup.c clock.c columns.c counters.c cpu_time.c debug.c error.c histogram.c json_stream.c log.c
  map.c memlock.c outfile.c paths.c proc_stat.c process.c rank.c subprocess.c text.c tree.c units.c)
target_link_libraries(util PUBLIC ${CMAKE_DL_LIBS})
