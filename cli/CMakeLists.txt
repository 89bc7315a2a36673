add_library(cli_support STATIC cli.c options.c user_command.c)
target_link_libraries(cli_support PUBLIC util)

add_subdirectory(doctor)
add_subdirectory(profile)

add_executable(ibvtrace
  diff.c digest.c digest_share.c doctor.c export.c fabric_options.c inspect.c links.c main.c ports.c
  ports_options.c profile.c report.c run.c traces.c)
target_link_libraries(ibvtrace PRIVATE cli_doctor cli_profile cli_support fabric render_export
  render_report)
target_link_libraries(ibvtrace PRIVATE inspect render_diff render_inspection)
if(ENABLE_LTTNG)
  add_subdirectory(top)
  target_sources(ibvtrace PRIVATE demo.c pids.c record.c supervise.c top.c)
  target_link_libraries(ibvtrace PRIVATE cli_top record)
endif()

install(TARGETS ibvtrace RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}" COMPONENT tools)
install(FILES completion.bash RENAME ibvtrace
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT tools)
