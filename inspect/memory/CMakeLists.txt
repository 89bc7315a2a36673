add_library(inspect_memory STATIC describe.c mlx5.c mlx5_cq.c mlx5_qp.c registry.c rxe.c search.c
  shm.c target.c)
target_link_libraries(inspect_memory PUBLIC abi_remote events util)
