# shellcheck shell=bash
# Each pattern of job.c runs to an orderly end, polling or sleeping, and is accused of no error.
source "$(dirname "$0")/common.sh"

for pattern in "${PATTERNS[@]}"; do
	for wait in poll sleep; do
		name=$pattern-$wait
		record_job "$name" PATTERN="$pattern" WAIT=$wait RANKS=4 STEPS=6 COMPUTE_MS=2
		expect_match "$name.log" '^0 of 4 ranks failed'
		expect_status 0 ibvtrace report --check --json "$name"
		expect_json out '[.processes[].rank] | sort' '[0,1,2,3]'
		expect_json out '[.qps[] | select(.peer == null)] | length' 0
	done
done
