add_library(abi_remote STATIC heap.c libmlx5.c memory.c providers.c ucx.c)
target_link_libraries(abi_remote PUBLIC abi_mlx5 util verbs_headers)
