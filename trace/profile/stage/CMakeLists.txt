add_library(ibvtrace-stage SHARED stage.c)
guest_library(ibvtrace-stage "${CMAKE_CURRENT_SOURCE_DIR}/stage.map")
target_link_libraries(ibvtrace-stage PRIVATE ibvtrace-core util Threads::Threads
  INTERFACE profile_headers)
set_target_properties(ibvtrace-stage PROPERTIES SOVERSION 1 INSTALL_RPATH "$ORIGIN/ibverbs-trace")
install(TARGETS ibvtrace-stage LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT profile
  NAMELINK_COMPONENT devel)
install(FILES ../include/ibvtrace/stage.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/ibvtrace"
  COMPONENT devel)

# Each pkg-config file finds the rest from its own place, so a prefix may be moved.
configure_file(../include/ibvtrace/stage.h "${PROJECT_BINARY_DIR}/include/ibvtrace/stage.h" COPYONLY)
set(STAGE_INCLUDEDIR "\${libdir}/../include")
configure_file(ibvtrace-stage.pc.in "${PROJECT_BINARY_DIR}/lib/pkgconfig/ibvtrace-stage.pc" @ONLY)

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(STAGE_INCLUDEDIR "\${libdir}/${to_headers}")
configure_file(ibvtrace-stage.pc.in ibvtrace-stage.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/ibvtrace-stage.pc"
  DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT devel)
