add_library(abi STATIC
  elf.c library_calls.c next_dlsym.c threads.c ucma.c unwind.c verbs_abi.c
  lttng_ust/ring_buffer.c)
# Sanitizers call dlsym() before they are ready.
set_source_files_properties(next_dlsym.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
target_link_libraries(abi PUBLIC util verbs_headers)

if(ENABLE_LTTNG)
  add_library(abi_lttng_ust STATIC lttng_ust/libc_calls.c lttng_ust/library_list.c
    lttng_ust/readers.c lttng_ust/tracer.c lttng_ust/wait_page.c)
  target_link_libraries(abi_lttng_ust PUBLIC abi PkgConfig::LTTNG_UST lttng-ust-tracepoint)
  # See tracer.c and readers.c.
  target_link_options(abi_lttng_ust INTERFACE LINKER:-z,initfirst
    LINKER:--wrap=lttng_ust_urcu_register)
endif()
