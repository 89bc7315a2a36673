#!/bin/bash
# Whether record's default buffers keep up, and whether a small ring is enough to explain a fault.
#
#   run.sh [start-up|paced|ring]
#
# shellcheck source=../../tests/record/common.sh
source "$(dirname "$0")/../../tests/record/common.sh"
missed=0

# target WHAT TEST...
target() {
	if "${@:2}"; then echo "  met: $1"; else echo "  MISSED: $1" && missed=1; fi
}
holds() { awk "BEGIN { exit !($1) }"; }
seconds_since() { awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $1 }"; }

paced() {
	local messages=12500000 took records lost start disk
	echo "5 million packed records a second for 10 s, over the stock libmlx5 on the mock kernel"
	start=$EPOCHREALTIME
	dd if=/dev/zero of=plain bs=2M count=256 conv=fdatasync status=none
	disk=$(awk "BEGIN { printf \"%d\", 512 / $(seconds_since "$start") }")
	rm plain
	echo "  the disk under $TMP takes $disk MiB/s"

	took=$(ibvtrace record -q -o paced --detail packed -- scripted mlx5_0 "paced=$messages")
	ibvtrace report --json paced >paced.json || true
	records=$(jq '[.qps[] | .sends, .recvs | .posted + .completed] | add' paced.json)
	lost=$(jq .lost_events paced.json)
	echo "  $records records in $took s, $lost lost, $(du -sm paced | cut -f1) MiB"
	rm -r paced
	target "the pace was kept" holds "$took <= 10.1"
	target "nothing is lost with the default buffers" [ "$records $lost" = "$((4 * messages)) 0" ]
}

first_finding() {
	{ ibvtrace report --json "$1" || true; } | jq -r '.findings[0] |
		"\(.severity) \(.rule), key \(if tostring | test("deregistered") then "deregistered" else "unknown" end)"'
}

ring() {
	local steps=(scripted shm0 send=5000000 stale) whole ring
	echo "A stale rkey after 10 million healthy requests, on shm0"
	ibvtrace record -q --shm -o whole --detail full --buffers 1200M -- "${steps[@]}"
	whole=$(first_finding whole)
	echo "  full trace, $(du -sm whole | cut -f1) MiB: $whole"
	rm -r whole
	ibvtrace record -q --shm -o ring --ring 8M -- "${steps[@]}"
	ring=$(first_finding ring)
	echo "  --ring 8M, $(du -sm ring | cut -f1) MiB: $ring"
	target "the first finding is the same" [ "$ring" = "$whole" ]
	target "and right" [ "$ring" = "error bad-rkey, key deregistered" ]
}

start_up() {
	local start n
	echo "Recording a program that sends 100 messages, mean of 5"
	for daemon in "starting and stopping the daemon" "with a daemon running"; do
		start=$EPOCHREALTIME
		for n in 1 2 3 4 5; do ibvtrace record -q -o "$daemon$n" -- mock-traffic >/dev/null; done
		awk "BEGIN { printf \"  $daemon: %.2f s\n\", $(seconds_since "$start") / 5 }"
		lttng list >/dev/null 2>&1 || start_daemon
	done
}

part=${1:-all}
if [[ $part =~ all|start-up ]]; then start_up; fi
if [[ $part =~ all|paced ]]; then paced; fi
if [[ $part =~ all|ring ]]; then ring; fi
((!missed))
