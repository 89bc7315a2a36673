# What reports and exports both write.
add_library(render_common STATIC place.c timestamp.c)
target_link_libraries(render_common PUBLIC analyze)

add_subdirectory(report)
add_subdirectory(diff)
add_subdirectory(export)
add_subdirectory(inspection)
