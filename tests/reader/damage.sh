#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Input that is no trace is refused by name, and damage costs only the part that it is in.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=sessions.sh
. "$TESTS/reader/sessions.sh"
need python3

export TMPDIR=$TMP/scratch
mkdir "$TMPDIR"

# refused MESSAGE TRACE...
refused() {
	echo earlier >events
	expect_status 2 ibvtrace export --format jsonl -o events "${@:2}"
	expect_match err "$1"
	expect_eq "the earlier output" earlier "$(cat events)"
}

mkdir empty notes
echo text >file
echo text >notes/metadata
refused 'cannot read missing: No such file' missing
refused 'empty is not a trace' empty
refused 'file is not a trace' file
for archive in trace.tar.gz trace.TGZ trace.tar.zst; do
	cp file $archive
	refused "$archive is an archive.* unpack it with .tar -xf" $archive
done
cp file trace.zip
refused 'unpack it with .unzip' trace.zip
refused 'notes/metadata is empty, damaged or not' notes

lttng create foreign --output "$TMP/foreign"
lttng enable-event -u 'lttng_ust_statedump:*'
lttng start
traffic -n 1
lttng destroy
refused 'foreign has no verbs events' foreign
refused 'empty is not a trace' foreign empty

echo '{"event":"state_process","dev":"","fields":{"format":3}}' | mktrace newer
refused 'format 3.*newer ibvtrace' newer

# Sends, receives and all else each have a stream of their own, of many packets.
lttng create whole --output "$TMP/whole"
control_channel
channel sends 'ibv_*:post_send' --subbuf-size 4k --num-subbuf 64
channel recvs 'ibv_*:post_recv' --subbuf-size 4k --num-subbuf 64
channel completions 'ibv_*:completion' --subbuf-size 4k --num-subbuf 64
lttng start
cpu=$(python3 -c 'import os; print(min(os.sched_getaffinity(0)))')
LD_PRELOAD=$LOADER taskset -c "$cpu" mock-traffic -n 500 >/dev/null
lttng destroy
inside=$(cd whole && dirname "$(find . -name metadata)")
sends=hurt/$inside/sends_$cpu

fresh() { rm -rf hurt && cp -r whole hurt; }
overwrite() { dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }

# survives MESSAGE LEAST MOST: of the 500 sends, so many are read, and all else is whole.
survives() {
	expect_status 3 ibvtrace export --format jsonl -o events hurt
	expect_match err "$1"
	expect_eq "messages" 1 "$(wc -l <err)"
	expect_eq "receives beside '$1'" 500 "$(count post_recv)"
	(($(count post_send) >= $2 && $(count post_send) <= $3)) ||
		fail "'$1': $(count post_send) sends, not $2 to $3"
	expect_match events '"event":"gap".*"cause":"damaged"'
}

read_events whole
packets=$(($(stat -c %s "whole/$inside/sends_$cpu") / 4096))
each=$((500 / (packets - 1) + 1))
fewest=$((500 / packets))

fresh && truncate -s $((2 * 4096 + 2048)) "$sends"
survives "sends_$cpu is truncated" $((2 * fewest + fewest / 3)) $((2 * each + each / 2))
fresh && truncate -s 2048 "$sends"
survives "sends_$cpu is truncated" $((fewest / 3)) $((each / 2))
fresh && truncate -s $((2 * 4096)) "$sends"
survives "sends_$cpu is truncated" $((2 * fewest)) $((2 * each))
fresh && truncate -s 0 "$sends"
survives "sends_$cpu is truncated" 0 0
for packet in 0 2; do
	fresh && echo garbage | overwrite "$sends" $((packet * 4096))
	survives "sends_$cpu is damaged" $((500 - each)) $((500 - fewest))
done
for filler in '\0' '\377' 'x'; do
	fresh && head -c 1000 /dev/zero | tr '\0' "$filler" | overwrite "$sends" $((2 * 4096 + 1000))
	survives "sends_$cpu is damaged" $((500 - each)) 499
done
fresh && head -c 20000 /dev/zero >"$sends"
survives "sends_$cpu is damaged; none of it" 0 0

echo "what is not a stream does no harm"
fresh
echo notes >"hurt/$inside/README.txt"
head -c 100 /dev/zero | overwrite "hurt/$inside/index/sends_$cpu.idx" 16
read_events hurt
expect_eq "sends" 500 "$(count post_send)"

echo "a trace with damaged metadata costs only itself"
echo '{"event":"post_send"}' | mktrace sound
fresh
printf '{{{{' | overwrite "hurt/$inside/metadata" 60
expect_status 3 ibvtrace report hurt sound
expect_match out '^Part of the input cannot be read'
expect_status 3 ibvtrace export --format jsonl -o events hurt sound
expect_match err 'hurt/.* is (truncated or )?damaged'
expect_eq "sends of the sound trace" 1 "$(count post_send)"

echo "nothing is left behind, even by an export that is cut off"
echo '{"repeat":100000,"events":[{"event":"post_send"}]}' | mktrace long
{ ibvtrace export --format csv -o - long || true; } | head -n 1 >/dev/null
is_tidy() { [ -z "$(ls -A "$TMPDIR")" ]; }
wait_for is_tidy

for format in csv ctf; do
	mkdir "to-$format"
	ibvtrace export --format $format -o "to-$format/output" long &
	until [ -n "$(ls -A "to-$format")" ] || ! kill -0 $!; do :; done
	kill $! || true
	status=0
	wait $! || status=$?
	# An export that outran the signal has its output.
	[[ $status:$(ls -A "to-$format") =~ ^(143:|143:output|0:output)$ ]] ||
		fail "$format: status $status, and $(ls -A "to-$format") is left"
done
wait_for is_tidy

mkdir to-full
expect_status 2 bash -c "trap '' XFSZ && ulimit -f 200 && exec ibvtrace export -f ctf -o to-full/output long"
expect_match err 'cannot write: File too large'
expect_eq "left of a CTF export with no room" "" "$(ls -A to-full)"
