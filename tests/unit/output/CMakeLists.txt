unit_test(json_stream analyze_output PkgConfig::JSONC)
