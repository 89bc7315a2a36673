add_library(abi_mlx5 STATIC commands.c devx.c entries.c rings.c)
target_link_libraries(abi_mlx5 PUBLIC util verbs_headers)
