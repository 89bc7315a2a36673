#!/bin/bash
# A snapshot explains a fault however long ago its objects were made.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
start_daemon
CPUS=$(getconf _NPROCESSORS_CONF)

# The data ring wraps many times, and the finding is that of a full trace.
expect_status 0 ibvtrace record --shm -o full -- scripted shm0 send=10 stale
expect_status 0 ibvtrace record --shm -o ring --ring "${CPUS}M" -- scripted shm0 send=20000 stale
expect_eq snapshots error "$(snapshots ring)"
(($(du -sk ring | cut -f1) < CPUS * 1024 + 256)) || fail "the snapshot is larger than the ring"
for trace in full ring; do
	ibvtrace report --json $trace >$trace.json
	expect_json $trace.json '.findings[0] | [.rule, .severity]' '["bad-rkey","error"]'
	expect_json $trace.json '.findings[0] | tostring | test("deregistered")' true
done

# The control ring wraps too, and then the program crashes, so that it cannot be asked for a dump.
# Each CPU has its own ring, so the program is kept on one.
cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//')
expect_status 137 ibvtrace record -o crash --ring "${CPUS}M" -- taskset -c "$cpu" \
	scripted mlx5_0 sleep=100 keep=12345 churn=4000 sleep=500 raise=9
babeltrace2 crash >events 2>/dev/null
expect_eq "the region's own event" 0 "$(grep -c 'reg_mr: .*length = 12345' events || true)"
expect_match events 'state_mr: .*length = 12345'
expect_eq "QPs in the dump" 2 "$(values state_qp qp crash 2>/dev/null | wc -w)"
