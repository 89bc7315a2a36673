add_executable(direct-driver driver.c queues.c)
target_link_libraries(direct-driver PRIVATE rig mock-kernel mlx5)

if(ENABLE_LTTNG)
  script_test(sampling LABELS asan)
endif()
