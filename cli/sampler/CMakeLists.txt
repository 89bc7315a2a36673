if(NOT ENABLE_LTTNG)
  return()
endif()

add_library(sampler_control STATIC control.c)
target_link_libraries(sampler_control PUBLIC cli_support)
