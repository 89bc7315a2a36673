#!/bin/bash
# Counts are exact: by either API, with threads, and however a process begins and ends.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

profile -- mock-traffic -n 5000 -t 4
expect_eq "the program's output" "20000 messages" "$(cat out err)"
expect_counts p.json calls ibv_post_send=20000 ibv_post_recv=20000 ibv_poll_cq=40000 \
	ibv_get_device_list=1 ibv_open_device=1 ibv_create_qp_ex=0 ibv_create_qp=8 ibv_modify_qp=24 \
	ibv_destroy_qp=8 ibv_close_device=1
expect_counts p.json stages poll_idle=0 poll_ready=40000 post_send=20000 post_recv=20000 \
	completion_to_post=19996 post_to_completion=20000 between_polls=39996
expect_json p.json '[.format, .lost_samples, (.processes | length), .processes[0].exited]' '[1,0,1,true]'
expect_json p.json '.processes[0].calls == .total.calls' true
expect_json p.json '[.total.calls[] | .min_ns <= .p50_ns and .p50_ns <= .p99_ns and
	.p99_ns <= .max_ns and .max_ns <= .total_ns and
	(.mean_ns - .total_ns / .count | fabs) <= 0.5] | all' true
expect_json p.json '.total | .calls.ibv_post_send + {wall_ns} |
	(.wall_percent - 100 * .total_ns / .wall_ns | fabs) < 0.001' true
expect_json p.json '.total.stages.poll_idle | [.count, .p50_ns]' '[0,null]'

for device in mlx5 efa; do
	MOCK_DEVICE=$device profile -- mock-traffic -n 300 -t 2 -w -x
	expect_counts p.json calls ibv_post_send=0 ibv_wr_start=600 ibv_wr_send=600 ibv_wr_set_sge=600 \
		ibv_wr_complete=600 ibv_start_poll=1200 ibv_end_poll=1200
	expect_counts p.json stages poll_ready=1200 post_send=600 post_to_completion=600 \
		completion_to_post=598
done

IBVTRACE_CLOCK=monotonic profile -- mock-traffic -n 10
expect_json p.json '.processes[0] | [.timer, .calls.ibv_post_send.count]' '["monotonic",10]'

# One child calls exit, one _exit, one is killed, and one makes no call.
profile -- profile-mock-lives forks
expect_json p.json '[.processes[] | [.calls.ibv_post_send.count, .exited]]' \
	'[[15,true],[20,true],[30,false],[40,false]]'
expect_json p.json '[.processes[].pid] | unique | length' 4
expect_json p.json '[.processes[] | .wall_ns >= ([.calls[].total_ns] | add)] | all' true
expect_counts p.json calls ibv_post_send=105

profile -- profile-mock-lives exec
expect_json p.json '[.processes[] | [.command, .calls.ibv_post_send.count]]' \
	'[["profile-lives after-exec",18]]'
expect_counts p.json calls ibv_fork_init=1 ibv_open_device=2

profile -- profile-mock-lives many-threads
expect_counts p.json stages post_send=1500 post_to_completion=1500

# The rest mixes in programs that have no sanitizer, or forks where a sanitizer cannot follow.
[ -z "$SANITIZE" ] || exit 0

profile -- profile-mock-lives fork-while-busy
expect_json p.json '[.processes[1:][].calls.ibv_post_send.count] | [length, add]' '[20,20]'

profile -- profile-mock-lives drop-privilege
expect_counts p.json calls ibv_post_send=25

# 500 threads one after another take the room of one.
# shellcheck disable=SC2016
profile -- sh -c 'profile-mock-lives many-threads && du -k "$IBVTRACE_PROFILE" | cut -f 1'
(($(cat out) < 1024)) || fail "the figures took $(cat out) KiB"

profile -- sh -c 'mock-traffic -n 3 & mock-traffic -n 4; wait'
expect_json p.json '[.processes[].calls.ibv_post_send.count] | sort' '[3,4]'

# libibverbs and the provider come late and privately, with a plug-in.
plugin=(profile-plugin-host "$BUILD/tests/lib/libprofile-plugin.so" -n 9)
LD_PRELOAD=$MOCK profile -- "${plugin[@]}"
expect_counts p.json calls ibv_get_device_list=1 ibv_open_device=1 ibv_post_send=9
LD_PRELOAD=$IBPROF:$MOCK expect_status 0 "${plugin[@]}"
expect_match err '^ibv_post_send +: +9 '

# The profiler itself comes with a plug-in.
LD_PRELOAD=$MOCK expect_status 0 profile-plugin-host "$BUILD/tests/lib/libprofile-linked-plugin.so" -n 9
expect_match err '^ibv_post_send +: +9 '
