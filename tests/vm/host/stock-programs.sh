# shellcheck shell=bash
# `report` gives the counts that each program was asked for.
source "$(dirname "$0")/../host.sh"

# expect_counts TRACE TYPE "SENDS BYTES RECEIVES BYTES": of one process, all of it completed.
expect_counts() {
	ibvtrace report --json "$OUT/$1" >"$1.json"
	expect_eq "$1: processes" 1 "$(babeltrace2 "$OUT/$1" | grep ' ibv_rxe:' | grep -o '{ pid = [0-9]*' | sort -u | wc -l)"
	expect_json "$1.json" '.lost_events' 0
	# libfabric first makes some QPs that it never uses, to probe the device.
	expect_json "$1.json" '.qps | max_by([.sends.posted, .recvs.posted]).type' "$2"
	expect_json "$1.json" '[.qps[].sends | .posted - .completed + .errors] | add' 0
	expect_json "$1.json" '[.qps[] | [.sends, .recvs | .completed, .bytes]] | transpose | map(add) | join(" ")' "$3"
	expect_json "$1.json" '[.findings[] | select(.severity == "error") | .rule]' '[]'
}

# expect_ends NAME TYPE CLIENT_COUNTS [SERVER_COUNTS]
expect_ends() {
	expect_counts "$1.client" "$2" "$3"
	expect_counts "$1.server" "$2" "${4:-$3}"
	[ "$2" != UD ] || return 0
	ibvtrace report --json "$OUT/$1".{client,server} >"$1.json"
	expect_json "$1.json" '[.qps[] | select(.peer)] |
		length == 2 and map([.pid, .qp_num]) == (map(.peer | [.pid, .qp_num]) | reverse)' true
	expect_json "$1.json" '[.qps[] | select(.sends.posted > 0) | .latency_ns | 0 < .p50 and .p50 <= .max] | all' true
}

expect_ends rc RC '100 100000 100 100000'
expect_ends uc UC '100 100000 100 100000'
# The 40 bytes that a datagram's receive has for the GRH are not payload.
expect_ends ud UD '100 100000 100 100000'
expect_ends srq RC '100 100000 100 100000'
expect_ends events RC '100 100000 100 100000'

# Only every tenth request is signalled.
expect_ends send RC '100 100000 0 0' '0 0 100 100000'
expect_ends write RC '100 100000 0 0' '0 0 0 0'
expect_ends read RC '100 100000 0 0' '0 0 0 0'
expect_ends atomic RC '100 800 0 0' '0 0 0 0'

# In each round, both ends send two messages of 16 bytes, and the server reads and writes 100.
expect_ends rping RC '20 320 20 320' '40 2320 20 320'
# The last message, of 4 bytes, says "fin".
expect_ends libfabric RC '101 100004 101 100004'

for program in linked dlopen no-wc-flags; do
	expect_counts $program RC '100 6400 100 6400'
done
