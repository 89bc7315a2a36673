if(NOT ENABLE_LTTNG)
  return()
endif()

add_executable(plugin-host plugin-host.c)
target_link_libraries(plugin-host PRIVATE ${CMAKE_DL_LIBS})

add_library(traffic-plugin MODULE ../mock/traffic.c ../mock/pair.c ../mock/rig.c)
set_target_properties(traffic-plugin PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(traffic-plugin PRIVATE PkgConfig::IBVERBS Threads::Threads)

add_executable(direct-mr direct-mr.c)
target_link_libraries(direct-mr PRIVATE rig ${CMAKE_DL_LIBS})

# The first to run may have to fetch the libraries.
script_test(traced LABELS asan TIMEOUT 600)
script_test(untouched TIMEOUT 600)
script_test(plugin TIMEOUT 600)
