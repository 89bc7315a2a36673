pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)

add_library(analyze_reader STATIC catalog.c conduit.c cursor.c decoder.c delivery.c fields.c files.c
  graph.c ledger.c live.c metadata.c notices.c packets.c reader.c relay.c sources.c stage.c
  streams.c window.c)
target_link_libraries(analyze_reader PUBLIC events util PkgConfig::BABELTRACE)
if(SANITIZE)
  target_compile_definitions(analyze_reader PRIVATE SANITIZED)
endif()
