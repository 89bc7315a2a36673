#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# diff of real recordings on shm0. Nothing here depends on speed; tests/diff/sweep tries that.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=../shm/common.sh
source "$TESTS/shm/common.sh"
need jq ib_send_bw faults
export -f pair free_port listening wait_for fail

ibvtrace record -q --shm -o before -- bash -c 'pair ib_send_bw -F -n 200 -s 4096 -m 4096 -t 64'
ibvtrace record -q --shm -o after -- bash -c 'pair ib_send_bw -F -n 200 -s 1024 -m 512 -t 8 -u 18'
ibvtrace diff --json before after >diff.json
change() { expect_json diff.json ".changes[] | select(.name == \"$1\") | [.who, .before, .after]" "$2"; }
change path_mtu '["ib_send_bw (receiver, sender)","4096","512"]'
change mean_size '["ib_send_bw (sender)",4096,1024]'
expect_json diff.json '[.changes[] | select(.name == "timeout" or .name == "max_send_wr") | .after] | unique' '["18","8"]'
expect_json diff.json '[.changes[] | select(.name == "host" or .name == "gid" or .kind == "count")]' '[]'

echo "a run is no different from itself"
expect_status 0 ibvtrace diff --check before before
expect_match out '^No change stands out'

echo "the recorder notes the processes' CPU times"
ibvtrace export --format jsonl -o - before |
	jq -s 'any(.event == "process_cpu" and .fields.running_ns > 0)' >seen
expect_match seen true

echo "a new error"
ibvtrace record -q --shm -o failed -- faults shm0 0 rkey-stale >/dev/null
expect_status 1 ibvtrace diff --check before failed
expect_match out '^WORSE +error bad-rkey is new'

echo "report tells two recordings from one"
expect_status 0 ibvtrace report before after
expect_match out '^Warning: the traces hold 2 unrelated runs.* ibvtrace diff'
ibvtrace record -q --shm -o twice -- bash -c 'faults shm0 0 healthy && faults shm0 0 healthy' >/dev/null
ibvtrace report --json twice >report.json
expect_json report.json '[.runs, .notes, .totals.processes]' '[1,[],4]'
