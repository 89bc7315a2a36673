unit_test(layouts abi_mlx5)
