if(NOT EXISTS "${PROJECT_SOURCE_DIR}/analyze/rules/CMakeLists.txt" OR
   NOT EXISTS "${PROJECT_SOURCE_DIR}/analyze/reader/CMakeLists.txt")
  return()
endif()

add_library(analyze_stats STATIC excerpt.c filter.c names.c ports.c series.c stats.c sums.c timeline.c)
target_link_libraries(analyze_stats PUBLIC analyze_model events util)
