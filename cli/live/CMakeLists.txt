if(NOT ENABLE_LTTNG)
  return()
endif()
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

add_library(cli_live STATIC board.c feed.c lookout.c monitor.c screen.c sessions.c)
target_link_libraries(cli_live PUBLIC analyze_model analyze_reader cli_recording cli_support
  PkgConfig::NCURSES)
