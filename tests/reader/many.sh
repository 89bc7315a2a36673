#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Many recordings are decoded apart and merged, with the same result as when each is read alone.
# shellcheck source=../record/common.sh
. "$(dirname "$0")/../record/common.sh"
need python3

# Enough processes for the recording to be divided. The last is killed, and so leaves a gap.
start_daemon
# shellcheck disable=SC2016 # for the inner shell
ibvtrace record -q -o host/job --detail packed -- bash -c '
	for i in 1 2 3 4 5; do mock-traffic -n $((i * 10)); done
	mock-traffic -n 0 -p 50000 -r running &
	until [ -e running ]; do sleep 0.05; done
	kill -KILL $!' >/dev/null 2>&1
# Two recordings hold this process's batches.
start_recorder -o host/outer --all --detail packed
ibvtrace record -q -o host/inner --detail packed -- mock-traffic -n 7 >/dev/null
kill -INT "$RECORDER"
expect_exit 0 "$RECORDER"
# LTTng 2.16 makes fewer traces of these, so more hosts are needed for them to count as many.
if [ -d host/job/ust/pid ]; then hosts=4; else hosts=12; fi
"$TESTS/reader/clone.py" host $hosts all

# One host has few enough traces to be merged directly.
alone() { ibvtrace export --format jsonl -o - "all/$1" || [ $? = 3 ]; }
together() { ibvtrace "$@" all || [ $? = 3 ]; }
# A cut stream's gap lasts to the end of all the input. And a decoder that has both a process with
# lost batches and one without a total ends with an empty gap, as it cannot tell whose they were.
facts() {
	jq -c --arg host "$1" 'select(.host == $host) | del(.elapsed_ns) |
		if .fields.cause != "damaged" then . elif .fields.duration_ns == 0 and .pid == null then empty
		else del(.fields.duration_ns) end' | sort
}

compare() {
	together export --format jsonl -o - --jobs 3 >all.jsonl 2>all.err || fail "$(cat all.err)"
	for host; do
		alone "$host" 2>alone.err | facts "$host" >alone.facts
		facts "$host" <all.jsonl | diff alone.facts - || fail "$host is read differently among others"
	done
	expect_eq notices "$(sort alone.err)" "$(sort all.err)"
	jq -r 'select(.event != "gap") | .time' all.jsonl | sort -c
}

compare node3
expect_match alone.facts '"cause":"unconfirmed"'
sends() { ibvtrace export --format csv -o - "$@" | grep -c post_send; }
expect_eq "sends in each of two recordings, and in both" "7 7 7" \
	"$(sends host/inner) $(sends host/outer) $(sends host/inner host/outer)"

echo "damage"
# Where a process's own files lie depends on LTTng's release. The recorder's are in ust/uid.
own_files() { find all/node2/job/ust -path all/node2/job/ust/uid -prune -o "$@" -print | sort; }
truncate -s -4000 "$(own_files -name 'control_?' -size +4k | tail -n 1)"
sed -i 's/fields := struct/fields := nonsense/' "$(own_files -name metadata | head -n 1)"
compare node2
expect_match all.err 'is truncated'
expect_match all.err 'damaged and cannot be read'
together export --format jsonl -o - --jobs 1 2>one.err | cmp - all.jsonl
cmp one.err all.err
rm -r all/node2

echo "no room for the spool"
expect_status 2 bash -c 'ulimit -f 4 && exec ibvtrace report all'
expect_match err 'temporary copy of the events \(TMPDIR names the place\): File too large'

python3 "$TESTS/reader/terminal.py" all
