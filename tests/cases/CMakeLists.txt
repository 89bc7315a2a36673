add_executable(faults faults.c)
target_link_libraries(faults PRIVATE PkgConfig::IBVERBS)
