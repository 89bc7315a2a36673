add_library(cli_support STATIC cli.c paths.c)
target_link_libraries(cli_support PUBLIC util)

# Each subfolder is a library of what one command or several need beyond their thin files.
add_subfolders()

add_executable(ibvtrace main.c)
target_link_libraries(ibvtrace PRIVATE cli_support)
install(TARGETS ibvtrace RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}" COMPONENT tools)

# command(NAME LIBRARY...): NAME.c defines command_NAME. It is built if its libraries are.
set(COMMAND_TABLE "")
function(command name)
  foreach(library ${ARGN})
    if(NOT TARGET ${library})
      return()
    endif()
  endforeach()
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${name}.c")
    return()
  endif()
  target_sources(ibvtrace PRIVATE ${name}.c)
  target_link_libraries(ibvtrace PRIVATE ${ARGN})
  set(COMMAND_TABLE "${COMMAND_TABLE} X(${name})" PARENT_SCOPE)
endfunction()

command(record cli_recording)
command(report analyze_output cli_traces)
command(export analyze_export analyze_output cli_traces)
command(top cli_live)
command(run)
command(profile cli_profiling)
command(ports cli_fabric_options)
command(links cli_fabric_options)
command(doctor cli_checkup)
command(demo cli_recording)

set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS "CLI_COMMANDS=${COMMAND_TABLE}")

install(FILES completion.bash RENAME ibvtrace
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT tools)
