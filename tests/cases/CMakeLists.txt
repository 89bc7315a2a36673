add_executable(faults faults.c)
target_link_libraries(faults PRIVATE PkgConfig::IBVERBS)
add_executable(job job.c job_links.c job_patterns.c)
target_link_libraries(job PRIVATE PkgConfig::IBVERBS)
