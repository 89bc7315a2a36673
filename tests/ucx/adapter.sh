#!/bin/bash
# The mock's adapter, with no tracer: stock programs run on it, and its counts are what they sent.
#
# FULL=1 adds UCX's other operations and its upper layer, each fault, and the other ping-pongs.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/ucx/common.sh"
need ibv_rc_pingpong fi_info

# pingpong KIND BYTES OPTION...: each end sends 20 messages, and sleeps until the other's come.
pingpong() {
	new_adapter
	run_pair "ibv_$1_pingpong" -n 20 -e -s "${@:2}"
	! grep 'invalid data' server || fail "the payload changed on its way"
	counts >counts.json
	expect_json counts.json 'map([.requests, .receives, .bytes / 20])' "[[20,20,$2],[20,20,$2]]"
}

pingpong rc 10000 -c

expect_status 0 env MOCK_ADAPTER= MOCK_DEVICE=efa LD_PRELOAD="$MOCK_KERNEL" fi_info -p efa
expect_match out 'domain: efa_0-rdm'

[ -n "${FULL:-}" ] || exit 0

pingpong uc 10000 -c
pingpong ud 100
pingpong srq 10000 -q 1

# client_says REGEX: the client fails so.
client_says() {
	! wait $client 2>/dev/null || fail "the client succeeded: $(cat client)"
	stop_pair
	expect_match client "$1"
}

for UCX_IB_MLX5_DEVX in n y; do
	export UCX_IB_MLX5_DEVX
	for test in 'am_bw -D bcopy -s 1000 -n 600' 'get -D zcopy -s 1000 -n 20' 'fadd -n 20'; do
		new_adapter
		# shellcheck disable=SC2086 # several words
		run_pair "${PERFTEST[@]}" -t $test
		has_sent "${test##* }" || fail "$test sent only $(counts)"
	done

	new_adapter
	UCX_TLS=rc_mlx5,ud_mlx5 run_pair ucx_perftest -t tag_bw -s 1000000 -n 10 -w 1 -f
	expect_eq "bytes of tag_bw" true "$(counts | jq 'map(.bytes) | add > 10e6')"
	new_adapter
	UCX_TLS=rc_mlx5,ud_mlx5 run_pair ucx_perftest -t tag_lat -E sleep -n 10 -w 1 -f

	new_adapter
	FAULT=bad-rkey:5 start_pair "${PERFTEST[@]}" -t put_bw -D zcopy -n 50
	client_says 'Remote access on mlx5_0'
	new_adapter
	FAULT=dead-peer:5 start_pair "${PERFTEST[@]}" -t put_bw -D zcopy -n 50
	client_says 'Transport retry count exceeded'
	new_adapter
	start_pair "${PERFTEST[@]}" -t put_bw -D zcopy -n 100000000
	wait_for has_sent 20
	kill -KILL $server
	client_says 'Transport retry count exceeded'
done

new_adapter
FAULT=refuse:0x503 start_pair "${PERFTEST[@]}" -t put_bw -D zcopy -n 50
client_says 'syndrome (0x)?5e0503'
