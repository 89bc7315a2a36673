add_library(render_inspection STATIC inspection.c json.c text.c)
target_link_libraries(render_inspection PUBLIC render_report)
