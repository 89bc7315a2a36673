#!/bin/bash
# The evidence of waiting: counts at every level of detail, threads' states, and hangs in a ring.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
need job
start_daemon
RING=$(($(getconf _NPROCESSORS_CONF) * 4))M
export RANKS=3 CULPRIT=1 STEPS=6 COMPUTE_MS=2 LIMIT=100

# last EVENT PATTERN TRACE: the last such event that matches, into the file last.
last() { babeltrace2 "$3" | grep -E ":$1: .*$2" | tail -n 1 >last || true; }

# pid_of RANK TRACE
pid_of() { babeltrace2 "$2" | sed -nE "s/.*:state_process: .* pid = ([0-9]+),.* rank = $1,.*/\1/p" | sort -u; }

echo "every post and completion is counted, and a QP's last counts precede its end"
for detail in control packed full; do
	ibvtrace record -q -o $detail --detail $detail -- scripted mlx5_0 send=1000 fail=12
	last qp_progress ' qp = 1,' $detail
	expect_match last 'sends = 1000, signaled = 1000, one_sided = 0, recvs = 0, send_completions = 1000, recv_completions = 0, errors = 0,.* from_start = 1'
	last qp_progress ' qp = 2,' $detail
	expect_match last 'sends = 0,.* recvs = 1000, send_completions = 0, recv_completions = 1000,'
	last qp_progress ' qp = 3,' $detail
	expect_match last 'sends = 1,.* send_completions = 0,.* errors = 1,'
	last progress '' $detail
	expect_match last 'sends = 1001, recvs = 1001, completions = 2001,'
	report $detail
	expect_eq "whether the $detail trace is complete" true "$(jq .complete report.json)"
done

echo "at control, an extended poll's completions are in no QP's counts, and the QPs say so"
ibvtrace record -q -o extended --detail control -- mock-traffic -w -x -n 500
last qp_progress ' qp = 1,' extended
expect_match last 'sends = 500, signaled = 500,.* send_completions = 0,.* from_start = 0'
last progress '' extended
expect_match last 'sends = 500, recvs = 500, completions = 1000,'

echo "--stall writes a hung job; its sleepers, SRQs and stopped rank are in the snapshot"
JOB=stopped WAIT=sleep SRQ=1 start_recorder -o stall --shm --ring "$RING" --stall 0.5 -- job shm0 0
# On a loaded host, a slow start may be a stall too.
has_stopped_rank() { grep -q 'waits: wrote' log && [ "$(values process_state stopped stall 2>/dev/null)" = '0 1' ]; }
wait_for has_stopped_rank
expect_match log 'traffic has stood still for 500 ms while process [0-9]+ waits: wrote'
culprit=$(pid_of 1 stall) waiter=$(pid_of 2 stall)
last process_state "process = $culprit," stall
expect_match last 'threads = 1,.* running = 0, stopped = 1'
last thread_state "process = $waiter,.* tid = $waiter," stall
expect_match last 'name = "job", state = "sleeping"'
last cq_progress "pid = $waiter," stall
expect_match last 'asleep_ns = [1-9].* sleepers = 1, armed = 1'
last srq_progress "pid = $waiter," stall
expect_match last 'recvs = [1-9]'
last progress "pid = $waiter,.* full = 1" stall
expect_match last 'armed = 1, sleepers = 1'

echo "a scheduler's SIGTERM writes one more"
kill -TERM $RECORDER
wait_for grep -q 'the job was sent signal 15.*wrote' log
kill -KILL "$culprit" "$waiter" "$(pid_of 0 stall)" 2>/dev/null || true
wait $RECORDER || true
expect_match <(snapshots stall) '^(stall )+ended$'
expect_eq "the job's signal" 15 "$(values job_signal signal stall)"

echo "so does a time limit inside the command"
start_recorder -o limit --ring "$RING" -- timeout 100 scripted mlx5_0 send=10 touch=hung await=never
wait_for test -e hung
kill -ALRM "$(pgrep --parent $RECORDER timeout)"
expect_exit 124 $RECORDER
expect_match <(snapshots limit) '^(exit|ended)$'
expect_eq "the command's status" $((124 << 8)) "$(values command_end status limit)"

echo "a pause in which nobody waits is no stall"
ibvtrace record -q -o pause --ring "$RING" --stall 0.2 -- scripted mlx5_0 send=10 sleep=600 send=10
expect_eq "snapshots of a pause" '' "$(snapshots pause)"

echo "a recording that begins after the job has hung"
JOB=hang LD_PRELOAD=$LOADER ibvtrace run --shm -- job shm0 0 >launcher &
launcher=$!
wait_for grep -q fault launcher
ranks=$(pgrep -d, --parent $launcher)
at_exit "kill ${ranks//,/ } 2>/dev/null"
two_wait() {
	ibvtrace top -b -n 1 -i 0.6 --pid "$ranks" >table
	expect_match table '^[0-9]+ job '
	[ "$(grep -c ' waiting [0-9]' table)" = 2 ] && grep -q ' not polling [0-9]' table
}
wait_for two_wait
two_poll() {
	rm -rf late
	ibvtrace record -q -o late --detail control --pid "$ranks" --duration 0.3
	[ "$(values cq_progress pid late | wc -w)" = 2 ]
}
wait_for two_poll
expect_eq "from_start, when it began late" 0 "$(values cq_progress from_start late)"
expect_eq "processes whose threads are on record" "${ranks//,/ }" "$(values thread_state process late)"
