add_library(inspect_threads STATIC threads.c)
target_link_libraries(inspect_threads PUBLIC events util)

pkg_check_modules(LIBMNL REQUIRED IMPORTED_TARGET libmnl)
add_library(inspect STATIC compare.c file.c inspect.c netlink.c query.c)
target_link_libraries(inspect PUBLIC inspect_memory inspect_threads
  PRIVATE PkgConfig::JSONC PkgConfig::LIBMNL)
