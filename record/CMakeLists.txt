add_library(record_triggers STATIC triggers.c)
target_link_libraries(record_triggers PUBLIC util PkgConfig::LTTNG_CTL Threads::Threads)

add_subdirectory(sampler)

add_library(record STATIC
  alerts.c buffers.c coverage.c cpu_times.c daemon.c flight.c folder.c helpers.c job.c members.c
  placement.c recorder.c recording.c registration.c relay.c session.c sessions.c stall.c
  standstill.c summary.c watch.c worker.c worker_alerts.c)
target_link_libraries(record PUBLIC abi analyze_reader inspect_threads util events record_triggers)
if(LTTNG_CTL_VERSION VERSION_GREATER_EQUAL 2.15)
  target_compile_definitions(record PRIVATE HAVE_LTTNG_2_15)
endif()

add_executable(ibvtrace-witness event_writer.c)
target_link_libraries(ibvtrace-witness PRIVATE lttng_writer)
set_target_properties(ibvtrace-witness PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
install(TARGETS ibvtrace-witness RUNTIME DESTINATION "${PRIVATE_DIR}" COMPONENT tools)
add_dependencies(record ibvtrace-witness)
