install(FILES ibvtrace-ring.service libvma-stages.c send_latency.py
  DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples" COMPONENT tools)

# The program that `ibvtrace demo` records.
if(ENABLE_LTTNG)
  add_executable(ibvtrace-workload workload/endpoint.c workload/ring.c workload/workload.c)
  target_link_libraries(ibvtrace-workload PRIVATE PkgConfig::IBVERBS)
  set_target_properties(ibvtrace-workload PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  install(TARGETS ibvtrace-workload RUNTIME DESTINATION "${PRIVATE_DIR}" COMPONENT tools)
endif()
