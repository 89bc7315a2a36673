#!/bin/bash
# Reading the queues of libmlx5 and of UCX from outside, on the mock's adapter.
source "$(dirname "$0")/../abi/common.sh"
source "$TESTS/ucx/common.sh"
source "$TESTS/memory/common.sh"

# on_new_adapter COMMAND...
on_new_adapter() { new_adapter && on_adapter "$@"; }

use_release 65.0
for libraries in "" "$PREFIX/lib"; do
	expect_stuck on_new_adapter env "LD_LIBRARY_PATH=$libraries"
	expect_match look '^failed .* wr_id=0xe1 IBV_WR_RDMA_WRITE length=200 .* rkey=0xbad00$'
	expect_healthy 100 on_new_adapter env "LD_LIBRARY_PATH=$libraries"
done
expect_many on_new_adapter

# All that it may post is outstanding, and two looks agree.
is_stalled() {
	"$LOOK" "$client" >earlier && "$LOOK" "$client" >look && cmp -s earlier look &&
		grep -qE "^qp [0-9]+ direct sends=32 signaled=32 " look
}

for devx in n y; do
	new_adapter
	UCX_IB_MLX5_DEVX=$devx FAULT=stall:5000 start_pair "${PERFTEST[@]}" -t put_bw -D zcopy \
		-O 32 -s 3000 -n 100000000
	(wait_for is_stalled) || fail "DevX $devx: $(cat look client)"
	is_stalled
	expect_match look '^send .* wr_id=0x1388 IBV_WR_RDMA_WRITE length=3000 '
	expect_eq "UCX's CQs that are not known to be empty" "" "$(grep '^cq' look | grep -v '=0 errors=0')"
	stop_pair

	new_adapter
	UCX_IB_MLX5_DEVX=$devx start_pair "${PERFTEST[@]}" -t put_bw -D zcopy -n 100000000
	wait_for has_sent 100
	"$LOOK" "$client" 30 >looks
	expect_eq "errors of a healthy UCX" "" "$(grep '^error' looks)"
	stop_pair
done
