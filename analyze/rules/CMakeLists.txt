if(NOT TARGET analyze_model)
  return()
endif()

# Each checks/NAME.c defines the table NAME_rules, and needs no other mention.
file(GLOB checks CONFIGURE_DEPENDS checks/*.c)
set(tables "")
foreach(check ${checks})
  get_filename_component(name "${check}" NAME_WE)
  string(APPEND tables " X(${name}_rules)")
endforeach()

add_library(analyze_rules STATIC analysis.c diagnosis.c evidence.c findings.c key_use.c
            phrases.c ${checks})
target_link_libraries(analyze_rules PUBLIC analyze_model)
set_source_files_properties(diagnosis.c PROPERTIES COMPILE_DEFINITIONS "RULE_TABLES=${tables}")
