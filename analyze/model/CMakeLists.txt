add_library(analyze_model STATIC
  activity.c addresses.c callers.c calls.c checkpoints.c cm.c completions.c directory.c fabric.c
  fifo.c gaps.c history.c hooks.c incidents.c jobs.c messages.c model.c objects.c peers.c pending.c
  posts.c processes.c prune.c qps.c queues.c regions.c resources.c runs.c samples.c seen.c)
target_link_libraries(analyze_model PUBLIC analyze_reader events util)
