if(NOT ENABLE_LTTNG)
  return()
endif()

add_library(steps STATIC steps.c)
target_link_libraries(steps PUBLIC rig mock-kernel ${CMAKE_DL_LIBS})

add_executable(every-call calls/builders.c calls/direct.c calls/main.c calls/memory.c calls/posts.c
  calls/queues.c)
target_link_libraries(every-call PRIVATE steps)

foreach(program arming counts endings hazards idle-objects limits slots varied)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE steps)
endforeach()
target_link_options(idle-objects PRIVATE LINKER:--no-as-needed)
target_link_options(slots PRIVATE LINKER:--no-as-needed)

# The same program, as one that uses lttng-ust itself.
add_executable(endings-with-lttng endings.c)
target_compile_definitions(endings-with-lttng PRIVATE WITH_LTTNG)
target_link_libraries(endings-with-lttng PRIVATE steps PkgConfig::LTTNG_UST)

# For tests/vm/harm.
add_executable(device-hazards hazards.c steps.c)
target_compile_definitions(device-hazards PRIVATE ON_DEVICE)
target_link_libraries(device-hazards PRIVATE rig ${CMAKE_DL_LIBS})

# Programs that load their provider themselves, so that libibverbs never reads trace.driver.
foreach(provider mlx5 rxe)
  find_file(${provider}_LIBRARY lib${provider}${PROVIDER_SUFFIX} REQUIRED NO_DEFAULT_PATH
    PATHS "${IBVERBS_LIBDIR}/libibverbs")
  add_executable(${provider}-traffic ../mock/traffic.c)
  target_link_options(${provider}-traffic PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${provider}-traffic PRIVATE rig "${${provider}_LIBRARY}")
endforeach()
target_compile_definitions(mlx5-traffic PRIVATE MOCK)
target_link_libraries(mlx5-traffic PRIVATE mock-kernel)

add_executable(dlopen-traffic dlopen-traffic.c ../mock/pair.c ../mock/rig.c)
target_link_libraries(dlopen-traffic PRIVATE verbs_headers ${CMAKE_DL_LIBS})
foreach(verb get_device_list free_device_list get_device_name open_device query_port query_gid
    alloc_pd reg_mr reg_mr_iova2 create_cq create_qp modify_qp create_ah qp_to_qp_ex)
  target_link_options(dlopen-traffic PRIVATE LINKER:--wrap=ibv_${verb})
endforeach()

add_executable(cm-hazards cm-hazards.c)
target_link_libraries(cm-hazards PRIVATE verbs_headers Threads::Threads ${CMAKE_DL_LIBS})

script_test(arming LABELS asan)
script_test(cm)
script_test(counts LABELS asan)
script_test(daemon-trouble)
script_test(debug)
script_test(endings LABELS asan)
script_test(events LABELS asan)
script_test(harm LABELS asan)
script_test(idle)
script_test(limits)
script_test(loading)
script_test(many-recordings LABELS asan tsan)
script_test(other-lttng)
script_test(packed LABELS asan tsan)
script_test(quick LABELS asan tsan)
script_test(upstream LABELS asan)
script_test(exports)
