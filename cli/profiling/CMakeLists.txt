add_library(cli_profiling STATIC child.c print_json.c print_text.c sheet_file.c summary.c)
target_link_libraries(cli_profiling PUBLIC cli_support profile_common PRIVATE PkgConfig::JSONC)
