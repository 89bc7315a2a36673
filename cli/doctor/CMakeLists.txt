add_library(cli_doctor STATIC binary.c check_autoload.c check_installation.c check_program.c
  check_verbs.c check_process.c checkup.c front.c libraries.c program.c verbs_probe.c)
target_link_libraries(cli_doctor PUBLIC abi cli_support analyze_reader)
if(ENABLE_LTTNG)
  target_link_libraries(cli_doctor PUBLIC record)
endif()
