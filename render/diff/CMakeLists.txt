add_library(render_diff STATIC json.c text.c)
target_link_libraries(render_diff PUBLIC analyze_diff render_common)
