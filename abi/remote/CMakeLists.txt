add_library(abi_remote STATIC memory.c)
target_link_libraries(abi_remote PUBLIC abi_mlx5 util verbs_headers)
