# shellcheck shell=bash
# One build traces each private ABI, and each size of struct verbs_context within one.
#
#   tests/abi/traced.sh [PREFIX:SIZE...]    runs on other builds of rdma-core instead
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=../shm/common.sh
source "$TESTS/shm/common.sh"
export -f pair free_port listening wait_for fail

# recorded WHAT [OPTION...] -- COMMAND...: the command sends 100 messages.
recorded() {
	rm -rf trace
	expect_status 0 ibvtrace record -o trace --detail full "${@:2}"
	expect_eq "$1: output" "100 messages" "$(cat out)"
	expect_messages "$1" trace 100
}

start_daemon
# The sizes are from each release's verbs.h, on a 64-bit machine.
[ $# != 0 ] || set -- 56.0:648 57.0:648 59.0:672 63.1:680 64.0:696 65.0:696
for release; do
	use_release "${release%:*}"

	expect_status 0 "${WITH[@]}" IBVTRACE_DEBUG=1 LD_PRELOAD="$LOADER" mock-traffic
	expect_match err "calibrated $PREFIX/lib/libibverbs.so.1: verbs_context has ${release##*:} bytes"

	recorded "mlx5" -- "${WITH[@]}" mock-traffic
	expect_match events 'ibv_mlx5:create_qp: '
	recorded "efa, ibv_wr_*" -- "${WITH[@]}" MOCK_DEVICE=efa mock-traffic -w -x
	expect_match events 'ibv_efa:reg_mr: '
	# A preloaded mock kernel would take the sanitizer's first mmap().
	[ -n "$SANITIZE" ] ||
		LD_PRELOAD=$MOCK recorded "like NCCL" -- "${WITH[@]}" dlopen-traffic libmlx5.so.1
	if [ -z "$SANITIZE" ]; then
		rm -rf trace
		expect_status 0 ibvtrace record -o trace -- "${WITH[@]}" LD_PRELOAD="$LOADER $MOCK" direct-mr
		babeltrace2 trace >events
		expect_match events ":reg_mr: .*iova = 0x9100, mr = 2, .* rkey = $(cat out), .*DMABUF"
	fi
	recorded "shm0" --shm -- "${WITH[@]}" loop-traffic -d shm0 -w -x
	expect_match events 'ibv_shm:modify_qp: .*active_mtu = \( "IBV_MTU_4096"'

	# From 64 on it registers through reg_mr_ex, which libibverbs passes on to shm0's reg_mr.
	rm -rf trace
	expect_status 0 ibvtrace record --shm -o trace -- "${WITH[@]}" \
		bash -ec 'pair "$@"' - "$PREFIX/bin/ibv_rc_pingpong" -e -n 5
	babeltrace2 trace >events
	expect_eq "regions registered and deregistered" "2 2" \
		"$(grep -c :reg_mr: events) $(grep -c :dereg_mr: events)"

	expect_status 0 ibvtrace run --shm -- "${WITH[@]}" shm_control

	expect_status 0 ibvtrace profile --shm --json -o profile.json -- \
		"${WITH[@]}" loop-traffic -d shm0
	expect_json profile.json .total.calls.ibv_post_send.count 100

	bundle_program
	expect_status 0 ibvtrace doctor ./bundled
	expect_match out "^ok +libibverbs +$(realpath "$PREFIX")/lib/.* passes calibration"
done
