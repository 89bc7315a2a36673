add_library(table STATIC table.c)

add_library(ibvtrace-core SHARED
  arm.c buffer_check.c builder.c builder_end.c call.c callers.c children.c cm.c cm_ids.c
  control_device.c control_memory.c control_qp.c control_queue.c deferred.c devx.c devx_objects.c
  direct.c dump.c headroom.c hook.c init_obj.c late_events.c lifecycle.c memory_checks.c monitor.c
  mr_watch.c pending.c pending_verbs.c poll.c pool.c ports.c post.c progress.c providers.c quick.c
  record.c recorder.c registry.c ring.c root.c sampling.c sampling_cq.c sampling_qp.c
  sampling_sends.c sleepers.c stack.c stubs.c unmap_hooks.c)
target_link_libraries(ibvtrace-core PRIVATE abi abi_mlx5 events table Threads::Threads PUBLIC verbs_headers)
# Only other processes read it, so the linker would drop it.
target_link_options(ibvtrace-core PRIVATE LINKER:--undefined=tracer_root)
# The wrappers rely on tail calls and inlining, whatever the build type.
if(NOT SANITIZE)
  target_compile_options(ibvtrace-core PRIVATE -O2 -fno-plt)
endif()
guest_library(ibvtrace-core "${CMAKE_CURRENT_SOURCE_DIR}/core.map")
install(TARGETS ibvtrace-core LIBRARY DESTINATION "${PRIVATE_DIR}" COMPONENT core)
