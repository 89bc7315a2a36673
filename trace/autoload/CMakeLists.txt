# The fronts for libmlx5 and libefa. front.c says how they work.

option(INSTALL_AUTOLOAD "Have a plain install include the component autoload" OFF)

include(CheckCSourceCompiles)
check_c_source_compiles("#include <features.h>
  int main(void) { _Static_assert(__GLIBC_PREREQ(2, 32), \"\"); }" GLIBC_OPENS_FILTERS)
if(NOT GLIBC_OPENS_FILTERS)
  set(refusal "The fronts need glibc 2.32 or later")
  if(INSTALL_AUTOLOAD)
    message(FATAL_ERROR "${refusal}")
  endif()
  install(CODE "message(FATAL_ERROR \"${refusal}\")" COMPONENT autoload EXCLUDE_FROM_ALL)
  return()
endif()

set(component COMPONENT autoload)
if(NOT INSTALL_AUTOLOAD)
  list(APPEND component EXCLUDE_FROM_ALL)
endif()
set(FRONT_DIR "${PRIVATE_DIR}/autoload")
set(no_symbols "${CMAKE_CURRENT_SOURCE_DIR}/no_symbols.map")
get_filename_component(verbs_libdir "${IBVERBS_LIBRARY}" DIRECTORY)

# empty_library(TARGET FOLDER): it is built apart from lib/, which is on many programs' run path.
function(empty_library target folder)
  add_library(${target} SHARED front.c)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_options(${target} PRIVATE -nostdlib -fno-sanitize=all)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
endfunction()

foreach(provider efa mlx5)
  set(real "${verbs_libdir}/lib${provider}.so.1")
  set(starter ibvtrace-autoload-${provider})

  add_library(${starter} SHARED start.c)
  target_link_libraries(${starter} PRIVATE ibvtrace-core ${CMAKE_DL_LIBS})
  set_target_properties(${starter} PROPERTIES INSTALL_RPATH "$ORIGIN/../ibverbs-trace")
  guest_library(${starter} "${no_symbols}")
  install(TARGETS ${starter} LIBRARY DESTINATION "${PROVIDER_DIR}" ${component})

  # The linker writes a library's SONAME into NEEDED, so this one has the real path as its SONAME.
  empty_library(path-of-${provider} "${CMAKE_CURRENT_BINARY_DIR}")
  set_target_properties(path-of-${provider} PROPERTIES NO_SONAME ON)
  target_link_options(path-of-${provider} PRIVATE "LINKER:-soname,${real}")

  empty_library(front-${provider} "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/autoload")
  add_dependencies(front-${provider} path-of-${provider} ${starter})
  target_link_options(front-${provider} PRIVATE LINKER:--no-as-needed
    "$<TARGET_FILE:path-of-${provider}>" "LINKER:--auxiliary=${real}"
    LINKER:--auxiliary=lib${provider}.so.1 LINKER:--auxiliary=lib${starter}.so)
  # It calls nothing, but the distributions' checks refuse a library that does not name libc.
  target_link_libraries(front-${provider} PRIVATE c)
  # The link without a number is installed too, since NCCL tries that name first.
  set_target_properties(front-${provider} PROPERTIES OUTPUT_NAME ${provider} SOVERSION 1
    BUILD_RPATH "$ORIGIN/.." INSTALL_RPATH "$ORIGIN/../../libibverbs")
  guest_library(front-${provider} "${no_symbols}")
  install(TARGETS front-${provider} LIBRARY DESTINATION "${FRONT_DIR}" ${component})
endforeach()

configure_file(install_path.cmake.in install_path.cmake @ONLY)
install(SCRIPT "${CMAKE_CURRENT_BINARY_DIR}/install_path.cmake" ${component})
