add_executable(troubled troubled.c)
target_link_libraries(troubled PRIVATE rig ${CMAKE_DL_LIBS})

script_test(bad-input LABELS asan)
script_test(culprits TIMEOUT 300)
script_test(troubles)
