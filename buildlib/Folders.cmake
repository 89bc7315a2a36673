# add_subfolders(): adds every folder here that has a CMakeLists.txt.
macro(add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(subfolder "${list}" DIRECTORY)
    add_subdirectory("${subfolder}")
  endforeach()
endmacro()
