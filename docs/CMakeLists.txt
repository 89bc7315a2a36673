install(DIRECTORY "${PROJECT_SOURCE_DIR}/examples" DESTINATION "${CMAKE_INSTALL_DOCDIR}"
  COMPONENT tools PATTERN __pycache__ EXCLUDE)

# The man pages are written in Markdown, as man/NAME.SECTION.md.
find_program(MD2MAN go-md2man)
if(NOT MD2MAN)
  message(STATUS "go-md2man not found: no man pages will be built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS man/*.md)
set(pages "")
foreach(source ${sources})
  get_filename_component(page "${source}" NAME_WLE)
  string(REGEX MATCH "[0-9]$" section "${page}")
  add_custom_command(OUTPUT ${page} COMMAND "${MD2MAN}" -in "${source}" -out ${page}
    DEPENDS "${source}" VERBATIM)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${page}"
    DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}" COMPONENT tools)
  list(APPEND pages ${page})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
