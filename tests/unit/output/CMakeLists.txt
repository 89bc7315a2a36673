if(TARGET analyze_output)
  unit_test(json_stream analyze_output PkgConfig::JSONC)
endif()
