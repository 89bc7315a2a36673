#!/bin/bash
# Reading the queues of libmlx5 and of UCX from outside, on the mock's adapter.
source "$(dirname "$0")/../abi/common.sh"
# shellcheck source=../ucx/common.sh
source "$TESTS/ucx/common.sh"
# shellcheck source=common.sh
source "$TESTS/memory/common.sh"

# on_new_adapter COMMAND...
on_new_adapter() { new_adapter && on_adapter "$@"; }

use_release 65.0
for libraries in "" "$PREFIX/lib"; do
	expect_stuck on_new_adapter env "LD_LIBRARY_PATH=$libraries"
	expect_match look '^failed .* wr_id=0xe1 IBV_WR_RDMA_WRITE length=200 .* rkey=0xbad00$'
	expect_healthy 100 on_new_adapter env "LD_LIBRARY_PATH=$libraries"
	expect_passing on_new_adapter env "LD_LIBRARY_PATH=$libraries"
done
# Without its adapter, the mock gives an MR two different keys.
MOCK_ADAPTER='' expect_passing on_adapter
MODE=thread expect_stuck on_new_adapter
expect_many on_new_adapter

# With a mapping for each block there is no heap to walk, as with another allocator.
NO_HEAP=(env GLIBC_TUNABLES=glibc.malloc.mmap_threshold=0)
MRS='' expect_stuck on_new_adapter "${NO_HEAP[@]}"

# Even a search of all memory brings no page in, as the size of the page tables would show.
start_subject on_new_adapter "${NO_HEAP[@]}" "$SUBJECT" passing
before=$(grep VmPTE "/proc/$subject/status")
"$LOOK" "$subject" >look
expect_eq "QPs" 40 "$(grep -c '^qp' look)"
expect_eq "page tables" "$before" "$(grep VmPTE "/proc/$subject/status")"
kill -USR1 "$subject"
stop_subject

# The tracer needs no heap, and adds what the program has set and the queues of any user of DevX.
with_tracer() { LD_PRELOAD=$LOADER on_new_adapter "${NO_HEAP[@]}" "$@"; }
expect_stuck with_tracer
expect_match look '^look tracer$'
expect_match look "^attr qp=$(number_of waiting) \? peer=$(number_of waiting_peer) rnr_retry=7$"
expect_passing with_tracer
expect_healthy 100 with_tracer

new_adapter
# The mock pins nothing, so the completions must fill the CQ to make it resident. Of the requests
# that the driver then leaves, every other is signalled.
MOCK_FAULT=stall:0 LD_PRELOAD=$LOADER direct-driver devx blocks=0 signal=1 post=5000 leave=6 \
	touch=posted await=looked >/dev/null &
wait_for test -e posted
"$LOOK" $! >look
touch looked
wait $!
expect_match look '^qp [0-9]+ direct sends=6 signaled=3 '

# All that it may post is outstanding, from the request at which the adapter stalls, and two looks agree.
is_stalled() {
	"$LOOK" "$client" >earlier && "$LOOK" "$client" >look && cmp -s earlier look &&
		grep -qE "^qp [0-9]+ direct sends=32 signaled=32 " look &&
		grep -q '^send .* wr_id=0x1388 IBV_WR_RDMA_WRITE length=3000 ' look
}

for setting in n y "y $LOADER"; do
	read -r devx tracer <<<"$setting"
	new_adapter
	LD_PRELOAD=$tracer UCX_IB_MLX5_DEVX=$devx FAULT=stall:5000 start_pair "${PERFTEST[@]}" -t put_bw -D zcopy \
		-O 32 -s 3000 -n 100000000
	(wait_for is_stalled) || fail "DevX $devx: $(cat look client)"
	is_stalled
	expect_eq "UCX's CQs that are not known to be empty" "" "$(grep '^cq' look | grep -v '=0 errors=0')"
	stop_pair

	new_adapter
	LD_PRELOAD=$tracer UCX_IB_MLX5_DEVX=$devx start_pair "${PERFTEST[@]}" -t put_bw -D zcopy -n 100000000
	wait_for has_sent 100
	"$LOOK" "$client" 30 >looks
	expect_eq "errors of a healthy UCX" "" "$(grep '^error' looks)"
	stop_pair
done
