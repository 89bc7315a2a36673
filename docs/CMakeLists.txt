# The man pages are written in Markdown, as man/NAME.SECTION.md.
find_program(MD2MAN go-md2man)
if(NOT MD2MAN)
  message(STATUS "go-md2man not found: no man pages will be built")
  return()
endif()

set(pages ibvtrace-bottlenecks.7
  ibvtrace-demo.1 ibvtrace-doctor.1 ibvtrace-events.7 ibvtrace-export.1
  ibvtrace-diff.1 ibvtrace-digest.1 ibvtrace-inspect.1 ibvtrace-links.1
  ibvtrace-ports.1 ibvtrace-profile.1 ibvtrace-record.1 ibvtrace-report.1 ibvtrace-rules.7
  ibvtrace-run.1 ibvtrace-stage.3 ibvtrace-top.1 ibvtrace.1 libibprof.7)
foreach(page ${pages})
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/man/${page}.md")
  string(REGEX MATCH "[0-9]$" section "${page}")
  add_custom_command(OUTPUT ${page} COMMAND "${MD2MAN}" -in "${source}" -out ${page}
    DEPENDS "${source}" VERBATIM)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${page}"
    DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}" COMPONENT tools)
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
