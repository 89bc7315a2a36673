add_executable(profile-bench calls.c)
target_link_libraries(profile-bench PRIVATE rig mock-kernel ibvtrace-stage)
set_target_properties(profile-bench PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
