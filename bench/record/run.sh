#!/bin/bash
# Whether record's default buffers keep up, and whether a small ring is enough to explain a fault.
#
#   run.sh [start-up|paced|ring]
#
# shellcheck source=../../tests/record/common.sh
source "$(dirname "$0")/../../tests/record/common.sh"
missed=()

# target WHAT TEST...
target() { "${@:2}" || missed+=("$1"); }
# row WHAT ON RESULT TARGET: of the table in docs/performance.md.
row() { echo "| $1 | $2 | $3 | ${4:+$4 }|"; }
holds() { awk "BEGIN { exit !($1) }"; }
seconds_since() { awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $1 }"; }

paced() {
	local messages=12500000 took records lost
	took=$(ibvtrace record -q -o paced --detail packed -- scripted mlx5_0 "paced=$messages")
	ibvtrace report --json paced >paced.json || true
	records=$(jq '[.qps[] | .sends, .recvs | .posted + .completed] | add' paced.json)
	lost=$(jq .lost_events paced.json)
	row "5 million packed records a second for 10 s, with the default buffers" libmlx5 \
		"$((records / 1000000)) million records in $took s, $lost lost, $(du -sm paced | cut -f1) MiB" "None lost"
	rm -r paced
	target "the pace was not kept" holds "$took <= 10.1"
	target "$records records were read, and $lost lost" [ "$records $lost" = "$((4 * messages)) 0" ]
	target "the trace is not complete" [ "$(jq .complete paced.json)" = true ]
}

first_finding() {
	{ ibvtrace report --json "$1" || true; } | jq -r '.findings[0] |
		"\(.severity) \(.rule), key \(if tostring | test("deregistered") then "deregistered" else "unknown" end)"'
}

ring() {
	local steps=(scripted shm0 send=5000000 stale) whole ring size
	ibvtrace record -q --shm -o whole --detail full --buffers 1200M -- "${steps[@]}"
	whole=$(first_finding whole) size=$(du -sm whole | cut -f1)
	rm -r whole
	ibvtrace record -q --shm -o ring --ring 8M -- "${steps[@]}"
	ring=$(first_finding ring)
	row "A stale rkey after 10 million healthy requests, under \`--ring 8M\`" shm0 \
		"A snapshot of $(du -sm ring | cut -f1) MiB; the full trace takes $size MiB" "Both give the same first finding"
	target "the first findings differ: '$ring' and '$whole'" [ "$ring" = "$whole" ]
	target "the first finding is '$ring'" [ "$ring" = "error bad-rkey, key deregistered" ]
}

# mean_recording NAME
mean_recording() {
	local start=$EPOCHREALTIME n
	for n in 1 2 3 4 5; do ibvtrace record -q -o "$1$n" -- mock-traffic >/dev/null; done
	awk "BEGIN { printf \"%.2f\", $(seconds_since "$start") / 5 }"
}

start_up() {
	local alone beside
	alone=$(mean_recording alone)
	start_daemon
	beside=$(mean_recording beside)
	row "Recording a program that sends 100 messages" libmlx5 "$alone s, or $beside s if a daemon is running"
}

part=${1:-all}
row What On Result Target
echo "|---|---|---|---|"
if [[ $part =~ all|start-up ]]; then start_up; fi
if [[ $part =~ all|paced ]]; then paced; fi
if [[ $part =~ all|ring ]]; then ring; fi
for what in "${missed[@]}"; do echo "MISSED: $what"; done
((!${#missed[@]}))
