pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4)

add_library(analyze_reader STATIC bytes.c catalog.c child.c completeness.c ctf1.c ctf2.c cursor.c
  decoder.c delivery.c digests.c discards.c event_input.c event_layout.c event_merge.c event_writer.c
  fallback.c fields.c files.c frame_queue.c graph.c live.c losses.c machines.c metadata.c notices.c
  packets.c parts.c reader.c relay.c salvage.c shortage.c sources.c spool.c spool_decoder.c streams.c tallies.c
  tallies_ends.c tempdir.c trace_ends.c window.c)
target_link_libraries(analyze_reader PUBLIC events util PkgConfig::BABELTRACE PkgConfig::ZSTD
  PRIVATE PkgConfig::JSONC)
if(SANITIZE)
  target_compile_definitions(analyze_reader PRIVATE SANITIZED)
endif()
