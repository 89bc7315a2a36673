pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)

add_library(cli_top STATIC board.c feed.c relay_poller.c monitor.c screen.c sessions.c waits.c)
target_link_libraries(cli_top PUBLIC analyze record cli_support
  PkgConfig::NCURSES)
