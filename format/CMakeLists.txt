add_library(events STATIC
  port_counters.c
  events/events.c events/labels.c events/packed.c events/packed_format1.c events/packer.c
  events/unpacker.c)
target_link_libraries(events PUBLIC verbs_headers)

# What the profiler and `ibvtrace profile` both know.
add_library(profile_format STATIC profile/faults.c profile/rows.c)
target_link_libraries(profile_format PUBLIC events util)
