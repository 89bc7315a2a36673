# shellcheck shell=bash
# A program that finds its verbs with dlsym() or dlvsym() sees shm0, and the devices beside it.
source "$(dirname "$0")/../lib.sh"
export LD_PRELOAD=$BUILD/tests/lib/libmock-kernel.so

for lookup in dlsym dlvsym; do
	for scope in local global; do
		expect_status 0 ibvtrace run --shm shm_dlopen $lookup $scope
		expect_eq "$lookup $scope" "mlx5_0 shm0 hello" "$(xargs <out)"
	done
done
# The profiler displaces some of the same functions, and asks libibverbs for the real ones.
expect_status 0 ibvtrace profile --shm -- shm_dlopen dlvsym local
expect_match out '^hello$'
