# shellcheck shell=bash
# Random operations leave the memory that they should, and the same by either way of copying.
source "$(dirname "$0")/../lib.sh"

for seed in 1 2; do
	ibvtrace run --shm -- shm_random_ops $seed 100 | sort >pulled
	IBVTRACE_SHM_CMA=0 ibvtrace run --shm -- shm_random_ops $seed 100 | sort >copied
	expect_eq rounds 200 "$(wc -l <pulled)"
	diff pulled copied
done
