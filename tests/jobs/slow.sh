# shellcheck shell=bash
# Real jobs with a straggler, and healthy ones. ROUNDS=N runs every pattern N times over, with other
# sizes and culprits each time, and allows one false warning in all.
source "$(dirname "$0")/common.sh"

# slow NAME JOB PATTERN RANKS CULPRIT [SETTING=VALUE...]
slow() {
	record_job "$1" JOB="$2" PATTERN="$3" RANKS="$4" CULPRIT="$5" "${@:6}"
	expect_verdict "$1" "straggler $5\??"
	[ "$2" = straggler ] || expect_match "$1.json" "It has been slow since"
}

# spread TRACE FOLDER [LEFT_OUT]: gives each rank a host, whose clock is 5 s and 50 ppm from the next.
spread() {
	ibvtrace export --format jsonl -o - "$1" | jq -sc --argjson without "${3:--1}" '
		(map(select(.event == "state_process") | {key: "\(.pid)", value: .fields.rank}) | from_entries) as $ranks |
		.[] | $ranks["\(.pid)"] as $rank | select($rank != null and $rank >= 0 and $rank != $without) |
		select(.event != "tally" and .event != "gap") | .host = "node\($rank)" |
		.elapsed_ns += ($rank * (5e9 + .elapsed_ns * 50e-6) | floor)' | mktrace "$2"
}

if [ -z "${ROUNDS:-}" ]; then
	slow ring straggler ring 4 2 STEPS=20 COMPUTE_MS=30
	spread ring apart
	expect_verdict apart "straggler 2\??"
	spread ring partial 2
	expect_verdict partial "straggler 2\?"
	RECORD="--detail packed" slow tree turns-slow tree 5 1 STEPS=32 COMPUTE_MS=30
	record_job healthy JOB=healthy PATTERN=pipeline RANKS=3 STEPS=20
	expect_verdict healthy ""
	exit
fi

warnings=0
for ((round = 0; round < ROUNDS; round++)); do
	for pattern in "${PATTERNS[@]}"; do
		ranks=$((3 + RANDOM % 14)) name=$pattern-$round
		[ $((round % 2)) = 0 ] && RECORD= || RECORD="--detail packed"
		record_job "healthy-$name" JOB=healthy PATTERN="$pattern" RANKS="$ranks"
		said=$(verdict "healthy-$name")
		[ -z "$said" ] || echo "$pattern, $ranks ranks, warning $((++warnings)): $said"
		slow "turns-slow-$name" turns-slow "$pattern" "$ranks" $((RANDOM % ranks))
		# A server that was always slow cannot be told from one with more to do.
		slow "straggler-$name" straggler "$pattern" "$ranks" $((1 + RANDOM % (ranks - 1)))
	done
done
[ "$warnings" -le 1 ] || fail "$warnings healthy jobs have findings"
