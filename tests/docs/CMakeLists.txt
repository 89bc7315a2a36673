add_executable(list-events list-events.c)
target_link_libraries(list-events PRIVATE events)
script_test(manual-has-every-event)
script_test(manual-has-every-option)
