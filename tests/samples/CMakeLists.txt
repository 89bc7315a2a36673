script_test(digests LABELS asan)
script_test(format-2 LABELS asan)
script_test(formats LABELS asan)
script_test(versions LABELS asan)
