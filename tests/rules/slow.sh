# shellcheck shell=bash
# Each mode of tests/cases/slow.c gets its bottleneck or leak, and the advice removes it. The times
# for which a process waited for a CPU are left out of every share, so a load changes none of this.
source "$(dirname "$0")/../lib.sh"
need jq

# run NAME MODE DEVICE COUNT
run() {
	slow "${@:2}" &
	echo $! >"$1.pid"
	wait $!
}

run_all() {
	set -e
	# Long enough for a pause of the machine's not to look like a levelling off.
	FIXED=0 run leak0 leak shm0 400 &
	FIXED=1 run leak1 leak shm0 200 &
	for FIXED in 0 1; do
		export FIXED
		run regeach$FIXED regeach shm0 1000
		run tiny$FIXED tiny shm0 1500
		run sleepy$FIXED sleepy shm0 640
	done
	run good good shm0 1000
	run busy busy shm0 256
	wait
}

# shm0 has no link to leave idle, and the mock's adapter stands in for one.
run_on_adapter() {
	set -e
	mkdir adapter
	export MOCK_ADAPTER=$PWD/adapter LD_PRELOAD=$BUILD/tests/lib/libmock-kernel.so:$LD_PRELOAD
	FIXED=0 run qd10 qd1 mlx5_0 600
	FIXED=1 run qd11 qd1 mlx5_0 300
}
export -f run run_all run_on_adapter

# A machine with a device on node 1, and all of its CPUs on node 0.
mkdir -p sys/devices/system/node/node{0,1} sys/class/infiniband/far0/device
echo 0-3,4-1023 >sys/devices/system/node/node0/cpulist
echo >sys/devices/system/node/node1/cpulist
echo 1 >sys/class/infiniband/far0/device/numa_node

SYSFS_PATH=$PWD/sys ibvtrace record -q --shm -o trace/shm -- bash -c run_all
ibvtrace record -q -o trace/adapter -- bash -c run_on_adapter

[ -z "${DIGESTS:-}" ] || python3 -B "$TESTS/rules/digests.py" trace
expect_status 0 ibvtrace report --check --json trace
expect_json out '[.bottlenecks[] | [.kind, .pid, .similar]] | sort' "$(jq -c . <<-END
	[["late-polling", $(<sleepy0.pid), 0], ["registration", $(<regeach0.pid), 0],
	["shallow-queue", $(<qd10.pid), 0], ["small-messages", $(<tiny0.pid), 0]]
END
)"
expect_json out '[.bottlenecks[].cost_ns] | . == (sort | reverse)' true
expect_json out '[.bottlenecks[].place | sub(" .slow.c:[0-9]+., from .*"; "")] | unique' \
	'["make_qp","register_buffer"]'
expect_json out '[.findings[] | select(.rule == "leak") | .pid] | unique' "[$(<leak0.pid)]"
expect_json out '[.findings[] | select(.rule == "leak") | .summary]' "$(jq -c . <<-END
	["live MRs 2 → 102, 100 from handle_request_leaky via leak",
	"live QPs 2 → 22, 20 from make_qp via reconnect_leaky"]
END
)"

expect_status 0 ibvtrace report --check --pid "$(<sleepy0.pid)" trace/shm
expect_match out '^bottleneck  late-polling  .* sleeping between polls cost up to'

ibvtrace export --format jsonl -o events.jsonl trace/shm
expect_eq placements '[["far0",1,"0x1"]]' "$(grep placement events.jsonl |
	jq -cs 'map(select(.event == "placement") | .fields | [.device, .device_node, .cpu_nodes]) | unique')"
