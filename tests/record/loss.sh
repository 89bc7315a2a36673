#!/bin/bash
# What could not be kept is told of, and counted right.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
start_daemon

need_root

# Then the consumer has freed at least one packet, so the last message is kept.
has_data() { [ -n "$(find "$1" -name 'data_*' ! -name '*.idx' -size +64k)" ]; }

# With the consumer stopped, all but the first few packets of 80,004 events are lost.
overflow() {
	local consumer
	rm -f up go sent end
	start_recorder -o "$1" --detail "$1" --buffers "$(($(getconf _NPROCESSORS_CONF) * 256))k" -- \
		"${ON_ONE_CPU[@]}" scripted mlx5_0 touch=up await=go send=20000 touch=sent await=end send=1
	wait_for test -e up
	consumer=$(pgrep --parent "$(cat /run/lttng/lttng-sessiond.pid)" consumerd)
	kill -STOP "$consumer"
	touch go
	wait_for test -e sent
	kill -CONT "$consumer"
	wait_for has_data "$1"
	touch end
	expect_exit 0 $RECORDER
}

overflow packed
expect_match log 'lost ([0-9]+ )?events'
# Status 3 is for events that are missing and were not counted.
expect_status 0 ibvtrace export --format jsonl -o packed.jsonl packed
expect_status 0 ibvtrace report --json packed
mv out packed.json
kept=$(grep -cE '"(post_send|post_recv|completion)"' packed.jsonl)
expect_json packed.json ".lost_events + $kept" 80004

overflow full
lost=$(sed -n 's/^ibvtrace: lost \([0-9]*\) events.*/\1/p' log)
kept=$(babeltrace2 full 2>/dev/null | grep -cE ':(post_send|post_recv|completion): ')
((lost > 0)) || fail "no loss was reported: $(cat log)"
expect_eq "events kept and lost" 80004 $((kept + lost))

# Four threads overflow their buffers up to their very end.
expect_status 0 ibvtrace record -o threads --buffers "$(($(getconf _NPROCESSORS_CONF) * 64))k" -- \
	mock-traffic -t 4 -n 50000
kept=$(babeltrace2 threads 2>/dev/null | grep -cE ':(post_send|post_recv|completion): ')
mv err log
expect_status 0 ibvtrace report --json threads
lost=$(jq .lost_events out)
# A few control events may be lost too.
((kept + lost >= 800000 && kept + lost < 800100)) || fail "$kept events kept and $lost lost"
expect_match log "lost $lost events;"

mkdir disk
mount -t tmpfs -o size=1m tmpfs disk
at_exit "umount -l $TMP/disk"
start_recorder -o disk/trace -- scripted mlx5_0 send=10 touch=up2 await=go2 send=10 touch=finished
wait_for test -e up2
wait_for has_count 10 post_send disk/trace
head -c $(($(df --output=avail -B1 disk | tail -n 1) - 200000)) /dev/zero >disk/other
wait_for grep -q 'disk that holds disk/trace is full' log
touch go2
expect_exit 125 $RECORDER
[ -e finished ] || fail "the command did not finish"
expect_eq "sends before the disk filled" 10 "$(count post_send disk/trace)"

# It also fills between two looks.
rm -r disk/*
expect_status 125 ibvtrace record -o disk/trace -- mock-traffic -n 20000
expect_eq "the command's output" '20000 messages' "$(cat out)"
expect_match err 'disk that holds disk/trace is full'
no_session || fail "a session was left behind"

# LTTng's consumer can die of it, which is then not the cause to name.
rm -r disk/*
export -f daemon_pid consumer_pid
# shellcheck disable=SC2016 # the inner shell expands it
expect_status 125 ibvtrace record -o disk/trace -- \
	bash -c 'consumer=$(consumer_pid); head -c 1M /dev/zero >disk/other; kill -KILL $consumer'
expect_match err 'disk that holds disk/trace is full'
