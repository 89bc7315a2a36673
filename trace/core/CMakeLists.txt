add_library(table STATIC table.c)

add_library(ibvtrace-core SHARED arm.c builder.c call.c control_device.c control_memory.c
  control_qp.c control_queue.c dump.c headroom.c hook.c lifecycle.c monitor.c poll.c pool.c ports.c
  post.c progress.c providers.c quick.c record.c recorder.c registry.c ring.c
  root.c sleepers.c stack.c stubs.c)
target_sources(ibvtrace-core PRIVATE cm.c cm_ids.c builder_end.c deferred.c pending.c pending_verbs.c)
target_sources(ibvtrace-core PRIVATE buffer_check.c callers.c children.c late_events.c
  memory_checks.c mr_watch.c unmap_hooks.c)
target_sources(ibvtrace-core PRIVATE devx.c devx_objects.c direct.c init_obj.c sampling.c
  sampling_cq.c sampling_qp.c sampling_sends.c)
target_link_libraries(ibvtrace-core PRIVATE abi abi_mlx5 events table Threads::Threads PUBLIC verbs_headers)
# Only other processes read it, so the linker would drop it.
target_link_options(ibvtrace-core PRIVATE LINKER:--undefined=tracer_root)
# The wrappers rely on tail calls and inlining, whatever the build type.
if(NOT SANITIZE)
  target_compile_options(ibvtrace-core PRIVATE -O2 -fno-plt)
endif()
guest_library(ibvtrace-core "${CMAKE_CURRENT_SOURCE_DIR}/core.map")
install(TARGETS ibvtrace-core LIBRARY DESTINATION "${PRIVATE_DIR}" COMPONENT core)
