# It is preloaded into stock programs, so it must not need a sanitizer's library.
add_library(pma-shim MODULE ../cases/pma-shim.c)
target_compile_options(pma-shim PRIVATE -fno-sanitize=all)
target_link_options(pma-shim PRIVATE -fno-sanitize=all)
target_link_libraries(pma-shim PRIVATE ibumad ${CMAKE_DL_LIBS})

script_test(ports-agree-with-perfquery)
script_test(ports-reset-only-when-asked)
script_test(ports-of-a-fabric LABELS asan)
# It counts shm0's bytes, and an ordinary user's tests all share one port.
script_test(ports-of-this-machine SERIAL LABELS asan)
script_test(links-tell-each-change)
script_test(links-under-loss)
script_test(links-from-files LABELS asan)
if(TARGET ibvtrace-sampler)
  script_test(recording-names-the-port LABELS asan)
  script_test(recording-follows-a-new-route)
  script_test(recording-of-local-ports)
endif()
