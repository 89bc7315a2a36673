#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What a recording cannot be made to give at will, by editing the samples. Their bytes are fixed, so
# each seed of random damage does the same every time.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need babeltrace2 jq python3

for archive in "$TESTS"/samples/{format-1-*,lttng-ctf-1.8}.tar.gz; do tar --no-same-owner -xf "$archive"; done
inside=ust/uid/0/64-bit
mv snapshot/*/ ring
hurt=hurt/$inside

fresh() { rm -rf hurt && cp -r "$1" hurt; }
# poke FILE OFFSET BYTE
poke() { printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
reads() { expect_status "$1" ibvtrace export --format jsonl -o events "${@:2}"; }
count() { grep -c "\"event\":\"$1\"" events || true; }
channel_at=20 cpu_at=24 discarded_at=72

expect_complete() {
	ibvtrace report --json "$2" >out || true
	expect_json out .complete "$1"
}

echo "an export of a damaged trace is no more complete than the trace"
fresh full && truncate -s -100 $hurt/data_0
expect_status 3 ibvtrace export --format ctf -o exported hurt
expect_complete false exported

echo "a stream that was never ended is excused in a rotated chunk, and in no other folder"
fresh tallies/ust/pid/scripted-56-*
: >hurt/data_1 && truncate -s 16 hurt/index/data_1.idx
chunk=20261225T200610+0000-20261225T200611+0000-0
mkdir archives && cp -r hurt archives/job && cp -r hurt $chunk
expect_complete false hurt
expect_complete false archives/job
expect_complete true $chunk

echo "metadata that ends inside a comment is cut before it, whatever the comment holds"
fresh lttng-ctf-1.8
python3 -c 'print("/* one; " * 400000, end="")' >>$hurt/metadata
reads 3 hurt
expect_match err 'metadata is truncated'
mv events cut-events
reads 0 lttng-ctf-1.8
expect_eq "events" "$(wc -l <events)" "$(wc -l <cut-events)"

echo "a first packet that names the wrong stream costs only itself"
for at in $channel_at $((channel_at + 1)) $cpu_at; do
	fresh ring && poke $hurt/data_0 "$at" '\x01'
	reads 3 hurt
	expect_match err 'data_0 is damaged'
	expect_eq "sends with byte $at changed" 665 "$(count post_send)"
done
fresh full && poke $hurt/data_0 $channel_at '\x09'
reads 3 hurt
expect_match err 'data_0 is of a channel that the metadata lacks'

echo "files that an unfinished copy lacks"
fresh full && rm $hurt/data_0
reads 3 hurt
expect_match err 'data_0 is missing'
expect_match events '"cause":"damaged"'
fresh full && rm $hurt/metadata
mkdir job && cp -r hurt packed job
reads 3 job
expect_match err "job/$hurt/metadata: No such file"

echo "if nothing can be read, nothing is written"
fresh full && rm $hurt/{data,control}_*
echo earlier >events
reads 2 hurt
expect_match err 'no verbs event could be read'
expect_eq "the earlier output" earlier "$(cat events)"

echo "losses in a stream's first packet are counted exactly"
fresh full && poke $hurt/data_0 $discarded_at '\x07'
expect_status 0 ibvtrace report --json hurt
expect_json out '[.lost_events, .lost_events_is_lower_bound]' '[7,false]'

echo "a total of losses that runs backwards is not counted twice"
# totals EXPECTED TOTAL...: gives the packets of a stream these totals, and the rest the last one.
totals() {
	local stream=hurt/$inside/data_0 values=("${@:2}") packet
	fresh lttng-ctf-1.8
	for ((packet = 0; packet < $(stat -c %s $stream) / 4096; packet++)); do
		poke $stream $((packet * 4096 + discarded_at)) "\\x${values[packet]:-${values[-1]}}"
	done
	expect_status 0 ibvtrace report --json hurt
	expect_json out '[.lost_events, .lost_events_is_lower_bound]' "$1"
}
totals '[9,false]' 00 05 00 07 00 00 09
totals '[8,false]' 00 08 03 04 08
totals '[7,true]' 00 05 00 07 00

echo "a host name that LTTng 2.13 does not quote"
fresh full
babeltrace2 -o ctf-metadata full/$inside |
	sed 's/^\thostname = .*/\thostname = "a"b<i>\\\x1b";/' >$hurt/metadata
reads 0 hurt
expect_eq "the host" '"a\"b<i>\\\u001b"' "$(head -n 1 events | jq -c .host)"

echo "two machines with one name"
# as_machine TRACE BOOT SECONDS: the trace of another boot, beginning so long after the sample `full`.
first_time() { ibvtrace report --json "$1" | jq -r .start | date -f - +%s%N; }
as_machine() {
	local offset
	fresh "$1"
	babeltrace2 -o ctf-metadata $hurt >plain
	offset=$(sed -n 's/^\toffset = \(.*\);/\1/p' plain)
	offset=$((offset + $(first_time full) - $(first_time "$1") + $3 * 1000000000))
	sed "/^clock {/,/^};/ { s/uuid = \"./uuid = \"$2/; s/offset = .*/offset = $offset;/ }" plain >$hurt/metadata
}
as_machine packed f 0
expect_status 0 ibvtrace report --json full hurt
expect_json out '[.hosts[].host]' '["node1","node1#2"]'
as_machine packed f 600
expect_status 0 ibvtrace report --json full hurt
expect_json out '[.hosts[].host]' '["node1"]'

echo "more streams than files may be open"
expect_status 2 bash -c 'ulimit -n 17 && exec ibvtrace report full'
expect_match err 'open files, and the limit leaves room for 1;'
# There is room for each recording's streams, and so they take turns.
expect_status 0 bash -c 'ulimit -n 22 && exec ibvtrace report --json full packed ring'
expect_json out .events "$(ibvtrace report --json full packed ring | jq .events)"

echo "random damage"
for seed in $(seq "${SEEDS:-24}"); do
	fresh ring
	victim=data_0 whole='create_qp 2'
	((seed % 4)) || victim=control_0 whole='post_send 760'
	((seed % 8)) || victim=metadata
	python3 "$TESTS/reader/mangle.py" "$seed" "$hurt/$victim"
	status=0
	ibvtrace export --format jsonl -o events hurt 2>err || status=$?
	if [ "$victim" = metadata ]; then
		[[ $status = [023] ]] || fail "seed $seed: status $status: $(cat err)"
	else
		[[ $status = [03] ]] || fail "seed $seed: status $status: $(cat err)"
		expect_eq "seed $seed" "$whole" "${whole% *} $(count "${whole% *}")"
	fi
done
