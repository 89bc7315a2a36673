add_library(shm SHARED
  cq.c cq_poll.c device.c dlsym.c engine.c event_queue.c file_calls.c files.c folder_calls.c
  interpose.c library.c link.c lock.c mr.c pd.c port.c post.c progress.c pull.c qp.c qp_state.c
  query.c recv_queue.c requester.c responder.c root.c thread.c transmit.c wr.c
  cm/address.c cm/channel.c cm/commands.c cm/connection.c cm/imports.c cm/kernel.c cm/query.c
  cm/thread.c)
# dlsym.c says why.
set_source_files_properties(dlsym.c PROPERTIES COMPILE_OPTIONS
  "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
# Other libraries' constructors call these before those two sanitizers are ready.
set_source_files_properties(file_calls.c files.c folder_calls.c PROPERTIES COMPILE_OPTIONS
  -fno-sanitize=address,thread)
# Not linked to libibverbs: see library.c.
target_link_libraries(shm PRIVATE abi Threads::Threads)
verbs_plugin(shm "${CMAKE_CURRENT_SOURCE_DIR}/shm.map" shm)

trace_library(shm SOURCES trace.c)
