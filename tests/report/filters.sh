#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Filters by process, QP and time.
. "$(dirname "$0")/common.sh"

scenario small trace

# selects OPTIONS JQ_FILTER EXPECTED
selects() {
	local options
	read -ra options <<<"$1"
	ibvtrace report --json "${options[@]}" trace >r.json
	expect_json r.json "$2" "$3"
}
who='[[.qps[].qp_num], [.processes[].pid], any(.findings[]; .rule == "bad-rkey")]'

selects "--pid 90" "$who" '[[18,20],[90],false]'
selects "--host node1" "$who" '[[17,19],[71],true]'
selects "--rank 1" "$who" '[[18,20],[90],false]'
selects "--qp 0x11,20 --qp 19 --pid 71" "$who" '[[17,19],[71],true]'
selects "--qp 19" '[.totals.sends.completed, [.opcodes[].opcode], .slowest[0].qp_num, .stages, .filter]' \
	'[40,["RDMA_WRITE"],19,[],"qp 19"]'
selects "--host node2" '[.port_counters, .link_changes, [.hosts[].host]]' '[[],[],["node2"]]'

# Sends 20 to 44 are posted and complete in this stretch; number 45 is only posted.
selects "--qp 17 --from 5ms --to 0.01002" \
	'.qps[0] | [.sends.posted, .sends.completed, .sends.bytes, .latency_ns.min, .latency_ns.max]' \
	'[26,25,102400,21000,45000]'
selects "--from 21.5ms" '[.findings[0].rule, .totals.sends.errors, .totals.sends.completed, .calls]' \
	'["bad-rkey",2,0,[]]'
expect_status 0 ibvtrace report --check --to 20ms trace
expect_match out '^Filtered by to 20ms: '

# What a filter hides is counted, and its absence is not called health.
expect_match out '^The filter hides 1 error; a report without it has every finding'
selects "--host node2" '[.findings, .outside_filter.findings, [.outside_filter.processes[].rank]]' \
	'[[],{"error":1,"warning":1,"info":0},[0]]'
ibvtrace report --host node2 trace >out
expect_match out '^The filter hides every finding'
selects "--qp 17,18,19" '.outside_filter' null

# Send 99 is in flight from 20.8 ms to 20.9 ms.
selects "--from 20.82ms --to 20.83ms" \
	'[.period.sends_in_flight[], (.totals.sends | .posted, .completed, .max_depth), .slowest[].wr_id]' \
	'[1,1,1,0,0,0,1,"0x63"]'
selects "--from 20.82ms" '.notes' "[\"Sends in flight: 1 at the period's start, 0 at its end, 0 throughout.\"]"
scenario odd odd
ibvtrace report --json --from 5ms odd >r.json
expect_json r.json .period.sends_in_flight.throughout 1

# A snapshot may tell the ranks only at its end.
python3 "$TESTS/report/scenarios.py" small |
	jq -sc 'map(if .event | test("^state_") then .elapsed_ns += 25000000 else . end) | sort_by(.elapsed_ns)[]' |
	mktrace late
ibvtrace report --json --rank 0 late >r.json
expect_json r.json '[.totals.sends.delivered, .slowest[0].wr_id, [.processes[].pid]]' '[140,"0x63",[71]]'

# A stretch that holds everything changes nothing.
selects "--to 1h" 'del(.filter)' "$(ibvtrace report --json trace | jq -c 'del(.filter)')"

refused() {
	echo earlier >page.html
	expect_status 2 ibvtrace report --html page.html "${@:2}" trace
	expect_match err "$1"
	expect_eq "the output and the page" earlier "$(cat out page.html)"
}
refused "--pid: 'abc' is not a number" --pid abc
refused "--qp: '' is not a number" --qp 17,
refused "--from: '-1' is not a time" --from -1
refused "the end must come after the start" --to 1 --from 2
refused "--rows: '0' is not a number" --rows 0
refused "nothing in the trace matches pid 72" --check --pid 72
refused "nothing in the trace matches qp 99" --check --qp 99
refused "nothing in the trace matches host node3" --check --host node3
refused "after the trace's end, at 24 ms" --check --from 1
