add_library(analyze_rules STATIC diagnosis.c evidence.c findings.c key_use.c phrases.c qp_notes.c
  checks/addresses.c checks/attributes.c checks/blind_spots.c checks/calls.c checks/capacity.c
  checks/cq_overrun.c checks/fabric.c checks/incomplete.c checks/keys.c checks/memlock.c
  checks/mtu.c checks/other_errors.c checks/rd_atomic.c checks/readiness.c checks/receive_size.c
  checks/rnr.c checks/silence.c checks/stuck.c)
target_sources(analyze_rules PRIVATE callers.c live_objects.c checks/buffer_reused.c
  checks/fork_misuse.c checks/leak.c checks/stale_mr.c)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
target_sources(analyze_rules PRIVATE cm_failures.c checks/blocked.c checks/cm_failed.c
  checks/cm_rejected.c)
target_link_libraries(analyze_rules PRIVATE PkgConfig::LIBDW PUBLIC analyze_model)
target_sources(analyze_rules PRIVATE efa.c key_slips.c stalls.c checks/atomics.c checks/busy.c
  checks/no_receive.c checks/port_down.c checks/timeout.c checks/wakeups.c)
target_sources(analyze_rules PRIVATE checks/hang.c checks/rank_died.c jobs/cases.c jobs/deadlock.c
  jobs/graph.c jobs/links.c jobs/stall.c jobs/wording.c)
target_sources(analyze_rules PRIVATE checks/slow_path.c checks/straggler.c
  checks/straggler_roles.c checks/straggler_sampled.c)
target_link_libraries(analyze_rules PRIVATE analyze_stats)
target_sources(analyze_rules PRIVATE checks/devx.c)
target_sources(analyze_rules PRIVATE inspection/errors.c inspection/hang.c inspection/rules.c
  inspection/sends.c)
target_sources(analyze_rules PRIVATE bottlenecks/bottlenecks.c bottlenecks/connection_setup.c
  bottlenecks/far_device.c bottlenecks/late_polling.c bottlenecks/registration.c
  bottlenecks/shallow_queue.c bottlenecks/small_messages.c bottlenecks/small_mtu.c
  bottlenecks/uneven_devices.c)
