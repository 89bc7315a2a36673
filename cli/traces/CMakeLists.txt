add_library(cli_traces STATIC traces.c)
target_link_libraries(cli_traces PUBLIC cli_support analyze_reader)
