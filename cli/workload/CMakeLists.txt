if(NOT ENABLE_LTTNG)
  return()
endif()

add_executable(ibvtrace-workload endpoint.c workload.c)
target_link_libraries(ibvtrace-workload PRIVATE PkgConfig::IBVERBS)
set_target_properties(ibvtrace-workload PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
install(TARGETS ibvtrace-workload RUNTIME DESTINATION "${PRIVATE_DIR}" COMPONENT tools)
