unit_test(excerpt analyze_stats)
unit_test(over_time analyze_stats)
