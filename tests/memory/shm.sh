#!/bin/bash
# Reading shm0's objects from outside.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/memory/common.sh"
SHM=(ibvtrace run --shm --)

expect_stuck "${SHM[@]}"
expect_match look "^attr qp=$(number_of waiting) IBV_QPS_RTS peer=$(number_of waiting_peer) rnr_retry=7$"
expect_match look "^attr qp=$(number_of failed) IBV_QPS_ERR "
expect_match look '^failed .* wr_id=0xe1 IBV_WR_RDMA_WRITE length=200 .* rkey=0xbad00$'

expect_status 1 "$LOOK" "$subject"
expect_match err "^process $subject has ended$"

expect_healthy 200 "${SHM[@]}"
expect_passing "${SHM[@]}"
expect_many "${SHM[@]}"
