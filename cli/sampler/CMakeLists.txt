if(NOT ENABLE_LTTNG)
  return()
endif()
pkg_check_modules(LTTNG_CTL REQUIRED IMPORTED_TARGET lttng-ctl>=2.13)

add_library(sampler_control STATIC control.c)
target_link_libraries(sampler_control PUBLIC cli_support)

if(NOT TARGET lttng_writer)
  return()
endif()
add_executable(ibvtrace-sampler connections.c emit.c main.c subnet.c)
target_link_libraries(ibvtrace-sampler PRIVATE cli_support fabric lttng_writer PkgConfig::LTTNG_CTL
  Threads::Threads)
set_target_properties(ibvtrace-sampler PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
install(TARGETS ibvtrace-sampler RUNTIME DESTINATION "${PRIVATE_DIR}" COMPONENT tools)
