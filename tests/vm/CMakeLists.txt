if(NOT ENABLE_LTTNG OR SANITIZE)
  return()
endif()

# One boot runs every guest script; see `run`. It has the machine to itself, since an emulated
# device that is starved of CPU time misses its own timeouts.
add_test(NAME vm/boot COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" --guest)
set_tests_properties(vm/boot PROPERTIES FIXTURES_SETUP vm RUN_SERIAL ON TIMEOUT 1800 LABELS vm
  ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}")

foreach(name cm faults inspect install jobs memory newer-rdma-core packages ports profile reports rules shm-as-rxe
    shm-cm stock-programs)
  add_test(NAME vm/${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" --host ${name})
  set_tests_properties(vm/${name} PROPERTIES FIXTURES_REQUIRED vm SKIP_RETURN_CODE 77 TIMEOUT 300
    LABELS vm ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}")
endforeach()
