unit_test(packed events)
unit_test(tables events)
