set(core "${PROJECT_SOURCE_DIR}/trace/core")

unit_test(deferred events table Threads::Threads)
target_sources(unit_core_deferred PRIVATE "${core}/deferred.c" "${core}/direct.c" "${core}/pool.c"
  "${core}/registry.c")

unit_test(chunks)
