add_library(analyze_diff STATIC diff.c figures.c fold.c match.c pace.c settings.c
  summary.c summary_remarks.c)
target_link_libraries(analyze_diff PUBLIC analyze PRIVATE m)
