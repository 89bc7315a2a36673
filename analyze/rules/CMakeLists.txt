add_library(analyze_rules STATIC
  callers.c cm_failures.c diagnosis.c efa.c evidence.c findings.c key_slips.c key_use.c
  live_objects.c phrases.c qp_notes.c stalls.c
  bottlenecks/bottlenecks.c bottlenecks/connection_setup.c bottlenecks/far_device.c
  bottlenecks/late_polling.c bottlenecks/registration.c bottlenecks/shallow_queue.c
  bottlenecks/small_messages.c bottlenecks/small_mtu.c bottlenecks/uneven_devices.c
  checks/addresses.c checks/atomics.c checks/attributes.c checks/blind_spots.c checks/blocked.c
  checks/buffer_reused.c checks/busy.c checks/calls.c checks/capacity.c checks/cm_failed.c
  checks/cm_rejected.c checks/cq_overrun.c checks/devx.c checks/fabric.c checks/fork_misuse.c
  checks/hang.c checks/incomplete.c checks/keys.c checks/leak.c checks/memlock.c checks/mtu.c
  checks/no_receive.c checks/other_errors.c checks/peer_gone.c checks/port_down.c
  checks/rank_died.c checks/rd_atomic.c checks/readiness.c checks/receive_size.c checks/rnr.c
  checks/silence.c checks/slow_path.c
  checks/stale_mr.c checks/straggler.c checks/straggler_roles.c checks/straggler_sampled.c
  checks/stuck.c checks/timeout.c checks/wakeups.c
  inspection/errors.c inspection/hang.c inspection/rules.c inspection/sends.c
  jobs/cases.c jobs/deadlock.c jobs/graph.c jobs/links.c jobs/stall.c jobs/wording.c)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)
target_link_libraries(analyze_rules PRIVATE PkgConfig::LIBDW PUBLIC analyze_model)
target_link_libraries(analyze_rules PRIVATE analyze_stats)
