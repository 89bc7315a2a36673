script_test(adapter)
