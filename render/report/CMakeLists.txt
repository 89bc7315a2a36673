add_custom_command(OUTPUT page.c
  COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS embed.cmake page/page.html page/page.css page/common.js page/summary.js page/tables.js
    page/map.js page/job.js page/view.js page/plots.js page/lanes.js page/main.js
  VERBATIM)

add_library(render_report STATIC html.c json.c json_time.c page.c report.c text.c text_tables.c)
target_sources(render_report PRIVATE bottlenecks.c fold.c job.c json_job.c)
target_link_libraries(render_report PUBLIC render_common)
