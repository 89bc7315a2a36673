#!/bin/bash
# A snapshot explains a fault however long ago its objects were made.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
start_daemon
CPUS=$(getconf _NPROCESSORS_CONF)

# The data ring wraps many times, and the finding is that of a full trace.
expect_status 0 ibvtrace record --shm -o full -- scripted shm0 send=10 stale
expect_status 0 ibvtrace record --shm -o ring --ring "${CPUS}M" -- scripted shm0 send=200000 stale
expect_eq snapshots error "$(snapshots ring)"
(($(du -sk ring | cut -f1) < CPUS * 1024 + 256)) || fail "the snapshot is larger than the ring"
for trace in full ring; do
	ibvtrace report --json $trace >$trace.json
	expect_json $trace.json '.findings[0] | [.rule, .severity]' '["bad-rkey","error"]'
	expect_json $trace.json '.findings[0] | tostring | test("deregistered")' true
done

# The control ring wraps too, and then the program crashes, so that it cannot be asked for a dump.
# LTTng's own snapshots show what the ring holds, and cause no dump.
has_dumped() {
	rm -rf peek
	lttng snapshot record --session "$(sessions)" "file://$TMP/peek" >/dev/null
	babeltrace2 peek 2>/dev/null |
		awk '/state_mr: .*length = 12345/ { kept = 1 } kept && /state_end: / { whole = 1 }
			END { exit !whole }'
}
start_recorder -o crash --ring "${CPUS}M" -- "${ON_ONE_CPU[@]}" \
	scripted mlx5_0 sleep=100 keep=12345 churn=4000 touch=churned await=dumped raise=9
wait_for test -e churned
wait_for has_dumped
touch dumped
expect_exit 137 $RECORDER
babeltrace2 crash >events 2>/dev/null
expect_eq "the region's own event" 0 "$(grep -c 'reg_mr: .*length = 12345' events || true)"
expect_match events 'state_mr: .*length = 12345'
expect_eq "QPs in the dump" 2 "$(values state_qp qp crash 2>/dev/null | wc -w)"
