add_executable(faults faults.c)
target_link_libraries(faults PRIVATE PkgConfig::IBVERBS)
add_executable(slow slow.c)
target_compile_options(slow PRIVATE -g)
target_link_options(slow PRIVATE LINKER:--build-id)
target_link_libraries(slow PRIVATE PkgConfig::IBVERBS)
add_executable(job job.c job_links.c job_patterns.c)
target_link_libraries(job PRIVATE PkgConfig::IBVERBS)

pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
add_executable(reports reports/cm.c reports/deaths.c reports/events.c reports/main.c
  reports/memory.c reports/ports.c reports/receives.c reports/requests.c reports/rig.c
  reports/wakeups.c)
target_link_libraries(reports PRIVATE PkgConfig::RDMACM PkgConfig::IBVERBS)

# Only the tests need Open MPI. Without it, those that run mpi-job are skipped.
pkg_check_modules(OPEN_MPI IMPORTED_TARGET GLOBAL ompi-c)
if(OPEN_MPI_FOUND)
  add_executable(mpi-job mpi-job.c)
  target_link_libraries(mpi-job PRIVATE PkgConfig::OPEN_MPI)
endif()
