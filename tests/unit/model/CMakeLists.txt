unit_test(matching analyze_model)
unit_test(any_events analyze_rules)
unit_test(large_job analyze_model)
