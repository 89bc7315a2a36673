add_library(events STATIC events.c labels.c packed.c)
target_link_libraries(events PUBLIC verbs_headers)
