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

# The job and the ping-pong check what they receive, and the job ends well only if all of it came.
rounds=${ROUNDS:-4}
port=$(free_port)
JOB=healthy STEPS=$((rounds * 30)) COMPUTE_MS=10 LIMIT=220 ibvtrace run --shm -- job shm0 0 >job.log 2>&1 &
job=$!
pingpong=(ibvtrace run --shm -- ibv_rc_pingpong -d shm0 -p "$port" -c -e -n $((rounds * 5000)))
"${pingpong[@]}" >server 2>&1 &
server=$!
wait_for listening "$port"
"${pingpong[@]}" localhost >client 2>&1 &
client=$!
moving=0
for ((round = 0; round < rounds; round++)); do
	# shellcheck disable=SC2046 # several words
	ours $job $(pgrep -P $job) $(pgrep -P $$ ibv_rc_pingpong)
	# A program may end meanwhile.
	ibvtrace inspect --json "${OURS[@]}" >out || [ $? = 3 ]
	expect_json out '.findings | map(select(.severity == "error"))' '[]'
	moving=$((moving + $(jq '.processes | any(.moved) | if . then 1 else 0 end' out)))
done
echo "$moving of $rounds inspections met traffic"
((moving > 0)) || fail "no inspection met the programs at work"
for pid in $job $server $client; do wait "$pid" || fail "$(cat job.log server client)"; done
! grep 'invalid data' server client || fail "the ping-pong's data changed"
