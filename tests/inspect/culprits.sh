#!/bin/bash
# inspect names the rank that a job waits for, and accuses no one in a job that works.
# ROUNDS=200 inspects the healthy programs that often.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/inspect/common.sh"

# ours PID...: --all where the test has a PID namespace, and so sees only what it started.
ours() {
	OURS=("$@")
	! grep -qa private-lttng /proc/1/cmdline || OURS=(--all)
}

export RANKS=4 STEPS=6 COMPUTE_MS=1 REST_US=2000
for settings in "JOB=hang" "JOB=stopped" "JOB=hang PATTERN=tree WAIT=sleep"; do
	# shellcheck disable=SC2086 # several words
	start_job env $settings CULPRIT=2 ibvtrace run --shm -- job shm0 0
	ours "${RANK_PIDS[@]}"
	WAIT_LIMIT_S=20 wait_for blames 2 --save all.json "${OURS[@]}"
	expect_json job.json '[.processes[].rank] | sort' '[0,1,2,3]'
	kill -KILL "$LAUNCHER" "${RANK_PIDS[@]}"

	# As if each rank had a host of its own.
	for rank in 0 1 2 3; do
		jq ".processes |= map(select((.rank // 0) == $rank) | .host = \"node$rank\")" all.json >node$rank.json
	done
	blames 2 node?.json || fail "$settings: $(ibvtrace inspect node?.json)"
	expect_json job.json '[.findings[0].culprit.host, (.qps | all(.peer))]' '["node2",true]'
	ibvtrace inspect --json node[013].json >job.json
	expect_json job.json '.findings | map(select(.rule == "hang") | [.severity, .culprit.rank])' '[["warning",2]]'
done

start_job env JOB=hang RANKS=2 CULPRIT=1 ibvtrace run --shm -- job shm0 0
WAIT_LIMIT_S=20 wait_for blames 1 "${RANK_PIDS[@]}"
kill -KILL "$LAUNCHER" "${RANK_PIDS[@]}"

# Healthy programs run again and again, and so are also inspected as they start and end.
run_job() { JOB=healthy STEPS=150 COMPUTE_MS=10 LIMIT=100 ibvtrace run --shm -- job shm0 0; }
run_pingpong() {
	local port command
	port=$(free_port)
	command=(timeout 100 ibvtrace run --shm -- ibv_rc_pingpong -d shm0 -p "$port" -c -e -n 5000)
	"${command[@]}" &
	wait_for listening "$port"
	"${command[@]}" localhost
	wait $!
}
repeat() { until [ -e enough ]; do "$1"; done >"$1.log" 2>&1; }
descendants() { for child in $(pgrep -P "$1"); do echo "$child" && descendants "$child"; done; }

repeat run_job &
job=$!
repeat run_pingpong &
pingpong=$!
at_exit "touch $TMP/enough"
for ((busy = 0; busy < ${ROUNDS:-4}; )); do
	for pid in $job $pingpong; do kill -0 "$pid" || fail "$(tail run_*.log)"; done
	# shellcheck disable=SC2046 # several words
	ours $$ $(descendants $job) $(descendants $pingpong)
	if ! ibvtrace inspect --json "${OURS[@]}" >out 2>err; then
		expect_match err 'exited while|there is no process'
		continue
	fi
	expect_json out '.findings | map(select(.severity == "error"))' '[]'
	busy=$((busy + $(jq '.processes | any(.moved) | if . then 1 else 0 end' out)))
done
touch enough
for pid in $job $pingpong; do wait "$pid" || fail "$(tail run_*.log)"; done
! grep 'invalid data' run_pingpong.log || fail "the ping-pong's data changed"
echo "$busy inspections met traffic, in $(grep -c 'ranks failed' run_job.log) jobs"
