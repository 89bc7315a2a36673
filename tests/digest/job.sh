# shellcheck shell=bash
# One case of the sweep: a job that hangs, with a recording and a digest for each rank.
source "$(dirname "$0")/common.sh"

record_ranks job --detail=packed JOB=hang RANKS=3 CULPRIT=1 STEPS=1000 FAULT_STEP=600 COMPUTE_MS=1 \
	REST_US=2000 GRACE_MS=3000
expect_verdict job 'hang 1(, .*)?'
expect_status 0 mpirun --allow-run-as-root --oversubscribe --bind-to none -n 3 ibvtrace digest -o digests job
expect_eq digests 'rank-0.digest rank-1.digest rank-2.digest' "$(cd digests && echo *)"
expect_verdict digests 'hang 1(, .*)?'
counts='[.events, .complete, .totals.sends, .totals.recvs]'
expect_json digests.json "$counts" "$(jq -c "$counts" job.json)"
expect_json digests.json .digests.thinned 3
expect_eq "digests of over 32 KiB" "" "$(find digests -type f -size +32k)"

echo "what they cannot answer is left to the culprit's trace"
place="That of rank 1 is on $(hostname), in $(realpath job/rank-1)\."
expect_status 0 ibvtrace report --html page.html digests
expect_match out "$place"
expect_match page.html "$place"
for option in --from --to; do
	expect_status 2 ibvtrace report --rank 2 $option 1 digests
	expect_match err "^ibvtrace: $option needs every event.* $(realpath job/rank-2) on $(hostname)$"
done
expect_status 2 ibvtrace export --format csv -o events.csv digests
expect_match err "export needs every event.* $(realpath job/rank-0) on $(hostname)$"
[ ! -e events.csv ] || fail "a refused export has left a file"
expect_status 0 ibvtrace report --from 0.001 --rank 2 digests job/rank-2

echo "diff cannot tell them from their traces"
expect_status 0 ibvtrace diff --check --json job digests
# Load can put a live job near the threshold of a finding that digests estimate. stories.sh has those.
estimated='.kind == "bottleneck" or .name == "straggler"'
expect_json out "[.changes[] | select($estimated | not)]" '[]'
