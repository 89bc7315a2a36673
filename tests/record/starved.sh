#!/bin/bash
# Slow processes and a slow daemon lose nothing, or else the loss is told.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
need_root

# A program finds a new daemon up to 5 s late if the last one has only just ended.
LD_PRELOAD=$LOADER mock-traffic -n 0 -p 2000 -r ready >/dev/null &
program=$!
wait_for test -e ready
for trace in first again; do
	expect_status 0 ibvtrace record -o $trace --pid $program --duration 0.3
	expect_match err 'recorded 1 process;'
	report $trace
	expect_json report.json '[.complete, ([.qps[].sends.posted] | add > 0)]' '[true,true]'
done
kill $program
wait $program

# The daemon waits for a process that does not run for longer than its own 5 s.
start_recorder -o waited -- scripted mlx5_0 send=5 touch=up await=go send=5
wait_for test -e up
program=$(pgrep --parent $RECORDER scripted)
kill -STOP "$program"
lttng regenerate statedump --session "$(sessions | tail -n 1)" >/dev/null &
sleep 6
kill -CONT "$program"
wait $!
touch go
expect_exit 0 $RECORDER
report waited
expect_json report.json '[.complete, ([.qps[].sends.posted] | add)]' '[true,10]'

# A process ends while the recorder waits for the daemon. Its end has the true time all the same.
rm up go
start_recorder -o timed -- sh -c 'scripted mlx5_0 touch=up await=go raise=9 &
	until [ -e stuck ]; do sleep 0.02; done
	scripted mlx5_0 send=1 & wait'
wait_for test -e up
victim=$(pgrep scripted)
kill -STOP "$(daemon_pid)"
touch stuck
is_waiting() { [ -n "$(ss -Hxl src /var/run/lttng/client-lttng-sessiond | awk '$3 > 0')" ]; }
wait_for is_waiting
touch go
wait_for test ! -e "/proc/$victim/fd/0"
sleep 1
resumed=$(date +%s.%N)
kill -CONT "$(daemon_pid)"
expect_exit 0 $RECORDER
ended=$(babeltrace2 --clock-seconds timed | sed -nE "s/^\[([0-9.]+)\].*process_end: .*process = $victim,.*/\1/p")
expect_eq "process_end at $ended came before $resumed" true "$(jq -n "$ended < $resumed")"

# Someone else's daemon gives up on a process, which sends before it is taken back.
wait_for no_process lttng
LTTNG_APP_SOCKET_TIMEOUT=1 start_daemon
rm up go
start_recorder -o dropped -- scripted mlx5_0 send=5 touch=up await=go send=5
wait_for test -e up
program=$(pgrep --parent $RECORDER scripted)
kill -STOP "$program"
lttng regenerate statedump --session "$(sessions | tail -n 1)" >/dev/null 2>&1 || true
kill -STOP "$(daemon_pid)"
touch go
kill -CONT "$program"
wait_for test ! -e "/proc/$program/fd/0"
kill -CONT "$(daemon_pid)"
expect_exit 0 $RECORDER
report dropped
# The buffers go at some moment from then on, which may fall between the last send and the exit.
expect_json report.json '(.complete | not) or ([.qps[].sends.posted] | add) == 10' true
