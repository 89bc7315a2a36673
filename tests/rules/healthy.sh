# shellcheck shell=bash
# Healthy stock programs are accused of nothing, seen from both ends or from one.
source "$(dirname "$0")/../lib.sh"
need jq ibv_rc_pingpong ib_send_bw

# both_ends COMMAND...
both_ends() {
	local port
	port=$(free_port)
	"$@" -d shm0 -p "$port" >/dev/null &
	wait_for listening "$port"
	"$@" -d shm0 -p "$port" localhost >/dev/null
	wait $!
}

run_all() {
	set -e
	for type in rc uc ud; do both_ends "ibv_${type}_pingpong" -e -n 20; done
	both_ends ibv_rc_pingpong -e -n 20 -N
	both_ends ibv_srq_pingpong -e -n 20 -q 4
	for opcode in send write read atomic; do both_ends "ib_${opcode}_bw" -F -n 200; done
}
export -f both_ends run_all free_port listening wait_for fail

ibvtrace record -q --shm -o trace -- bash -c run_all
expect_status 0 ibvtrace report --check --json trace
expect_json out '[.findings[] | select(.severity != "info" and .rule != "rnr-stall")]' '[]'
expect_json out '[.qps[] | select(.peer == null)] | length' 0
expect_json out '.processes | length' 18

# Every other process is a server.
ibvtrace export --format jsonl -o events.jsonl trace
for end in 0 1; do
	pids=$(jq -c "[.processes[].pid] | [.[range($end; length; 2)]]" out)
	jq -c "select(IN(.pid; ${pids}[]))" events.jsonl | mktrace "end$end"
	ibvtrace report --check "end$end" >/dev/null
done
