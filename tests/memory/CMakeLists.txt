add_executable(memory-look look.c)
target_link_libraries(memory-look PRIVATE inspect_memory)

add_executable(memory-subject subject.c)
target_link_libraries(memory-subject PRIVATE rig)

script_test(shm)
if(ENABLE_LTTNG)
  script_test(mlx5 TIMEOUT 600)
endif()
