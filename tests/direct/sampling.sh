#!/bin/bash
# Sampling of rings whose every entry the test decides. tests/ucx has a real program and adapter.
# shellcheck source=../record/common.sh
source "$(dirname "$0")/../record/common.sh"
start_daemon

# Only the mock's own adapter has DevX. It is kept from touching the rings.
mkdir adapter
DEVX=(env MOCK_ADAPTER="$TMP/adapter" MOCK_FAULT=stall:0 direct-driver devx)
TAKEN=(direct-driver init_obj)

# drive NAME COMMAND...: records it, and leaves its own count of requests in $POSTED.
drive() {
	local name=$1
	shift
	POSTED=$(ibvtrace record -q -o "$name" -- "$@")
	report "$name"
}
expect_sends() { expect_json report.json ".qps[0].sends | [$1]" "[$2]"; }
expect_rules() { expect_json report.json '[.findings[] | .severity + " " + .rule] | join(", ")' "$1"; }

echo "requests of several sizes are counted exactly, at a destroy and at exit"
drive made "${DEVX[@]}" blocks=0 post=100 leave=3 destroy
expect_sends '.posted, .completed, .sampled, .exact, .errors, .bytes' '103,100,true,true,0,null'
expect_json report.json '.qps[0] | .peer.qp_num == .qp_num' true
expect_rules 'info unseen-data-path'
babeltrace2 made >events
expect_match events ':create_cq: .* cqe = 4096,.*"DEVX"'
expect_match events ':create_qp: .* pd = 1, send_cq = 1, recv_cq = 1,.* max_send_wr = 256, max_recv_wr = 64,'
expect_match events ':modify_qp: .*"IBV_QPS_RTS".* timeout = 14, retry_cnt = 5,'
expect_match events ':qp_progress: .* sends = 103, signaled = 8, one_sided = 103,.* send_completions = 7,.* from_start = 1'
drive taken "${TAKEN[@]}" blocks=0 post=60 fork post=60
expect_sends '.posted, .completed, .sampled, .exact' '120,120,true,true'

echo "a lapped ring gives an estimate, also when the doorbell's counter goes round"
drive lapped "${TAKEN[@]}" blocks=2 signal=64 post=100000
expect_sends '.posted, .exact' "$POSTED,false"
ibvtrace report lapped >text
expect_match text " ~$POSTED\\* "

echo "over many laps, a count is right or is marked"
read -ra laps <<<"$(printf 'post=60 sleep=10 %.0s' {1..20})"
drive paced "${TAKEN[@]}" blocks=0 "${laps[@]}"
expect_sends "if .exact then .posted == $POSTED else .posted / $POSTED | . > 0.3 and . < 3 end" true

echo "a failure is found behind more completions than the CQ holds, with its request"
drive failed "${DEVX[@]}" signal=1 post=10000 blocks=2 fail=50
expect_sends '.errors, .flushed' '50,49'
expect_json report.json '.findings[0] | [.rule, .likely]' '["bad-rkey",false]'
expect_match report.json 'RDMA_WRITE at index 10000: remote access error'
expect_match report.json 'rkey 0xbad00 is not the key'
babeltrace2 failed >events
expect_match events ':sampled_failure: .* length = 92,.* found = 1'
! grep -qi 5a5a5a5a events || fail "payload is in the trace"

echo "so it is when the adapter stands just past our place, two laps on"
for ahead in 0 10; do
	drive "laps-$ahead" "${DEVX[@]}" signal=1 post=100 sleep=50 post=$((2 * 4096 - 50 + ahead)) fail=50
	expect_sends '.errors, .flushed' '50,49'
done

echo "completions that move up, as a QP goes, count once"
# The shift writes over the last error, so a look must come first. They can be 500 ms apart.
drive tidied "${TAKEN[@]}" signal=1 post=$((4096 + 100)) fail=10 sleep=1000 other shift sleep=50
expect_sends '.errors, .flushed' '10,9'
drive shifted "${TAKEN[@]}" signal=1 post=100 sleep=50 shift sleep=50 fail=10
expect_sends '.errors, .flushed' '10,9'

echo "memory that is gone, or used for something else, gives no count that passes for exact"
drive unmapped "${DEVX[@]}" post=10 unmap sleep=20 destroy
expect_sends '.posted == null or (.exact | not), .completed' 'true,null'
drive scribbled "${TAKEN[@]}" post=10 scribble sleep=20
expect_sends '.posted == null or (.posted <= 10 and (.exact | not))' true

echo "a program that takes the rings and then uses verbs is counted once"
drive verbs "${TAKEN[@]}" sleep=20 verbs=500
expect_sends '.posted, .completed, .sampled, .bytes' '500,500,false,4000'
expect_rules ''

echo "a recording that begins after a queue has stalled finds its oldest request"
LD_PRELOAD=$LOADER "${DEVX[@]}" blocks=0 post=5000 leave=6 touch=ready await=go >/dev/null &
program=$!
at_exit "kill $program 2>/dev/null"
wait_for test -e ready
start_recorder -o late --pid $program
has_waited() { babeltrace2 late 2>/dev/null | grep -E ':qp_sample: .* waiting_ns = [0-9]{10}' >/dev/null; }
wait_for has_waited
touch go
expect_exit 0 $RECORDER
report late
expect_rules 'warning stuck'
expect_match report.json 'RDMA_WRITE at index 10002: still outstanding'
expect_match report.json '2 more signalled sends waited behind it'
