script_test(formats LABELS asan)
