add_library(inspect_memory STATIC describe.c shm.c target.c)
target_link_libraries(inspect_memory PUBLIC abi_remote events util)
