set(core "${PROJECT_SOURCE_DIR}/trace/core")
set(profiler "${PROJECT_SOURCE_DIR}/trace/profile")

unit_test(faults profile_format)
unit_test(qps profile_format table Threads::Threads)
target_sources(unit_profile_qps PRIVATE "${profiler}/qps.c" "${core}/pool.c" "${core}/registry.c"
  "${core}/deferred.c" "${core}/direct.c")
unit_test(summary cli_profile)
target_sources(unit_profile_summary PRIVATE "${profiler}/timer.c")
