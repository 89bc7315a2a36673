# tests/cases looks for Open MPI.
if(TARGET PkgConfig::OPEN_MPI)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
  add_executable(mpi-pingpong mpi-pingpong.c)
  target_link_libraries(mpi-pingpong PRIVATE PkgConfig::OPEN_MPI)
endif()
