add_custom_command(OUTPUT page.c
  COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS embed.cmake page/page.html page/page.css page/common.js page/data.js page/search.js
    page/state.js page/summary.js page/distributions.js page/findings.js page/tables.js
    page/matrix.js page/map.js page/map_boxes.js page/map_matrix.js page/job.js page/items.js
    page/view.js page/canvas.js page/axis.js page/plots.js page/rows.js page/labels.js
    page/shading.js page/lanes.js page/legend.js page/pins.js page/gestures.js page/link.js
    page/main.js
  VERBATIM)

add_library(render_report STATIC html.c json.c json_time.c page.c report.c text.c text_tables.c)
target_sources(render_report PRIVATE bottlenecks.c digests.c fold.c job.c json_job.c)
target_sources(render_report PRIVATE html_map.c html_tables.c html_timeline.c)
target_sources(render_report PRIVATE json_notes.c notes.c)
target_link_libraries(render_report PUBLIC render_common)
