unit_test(ledger analyze_reader)
unit_test(passes render_export)
unit_test(discards analyze_reader)
unit_test(event_files analyze_reader)
