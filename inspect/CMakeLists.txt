add_library(inspect_threads STATIC threads.c)
target_link_libraries(inspect_threads PUBLIC events util)
