if(NOT TARGET analyze_reader)
  return()
endif()

add_library(cli_traces STATIC traces.c)
target_link_libraries(cli_traces PUBLIC cli_support analyze_reader)
if(TARGET analyze_output)
  target_link_libraries(analyze_output INTERFACE cli_traces)
endif()
