add_executable(mkjob mkjob.c job.c)
target_link_libraries(mkjob PRIVATE render_export)
set_target_properties(mkjob PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
