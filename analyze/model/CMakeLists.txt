add_library(analyze_model STATIC addresses.c calls.c cm.c pending.c completions.c directory.c fabric.c fifo.c gaps.c hooks.c
  incidents.c jobs.c messages.c model.c objects.c peers.c posts.c processes.c prune.c qps.c
  queues.c regions.c resources.c callers.c checkpoints.c activity.c)
target_link_libraries(analyze_model PUBLIC analyze_reader events util)
target_sources(analyze_model PRIVATE samples.c)
target_sources(analyze_model PRIVATE seen.c history.c runs.c)
