add_library(analyze_export STATIC csv.c ctf.c ctf_classes.c ctf_writer.c jsonl.c lines.c values.c)
target_link_libraries(analyze_export PUBLIC analyze_reader analyze_notation)
