# shellcheck shell=bash
# The culprit is named by a recording that starts when the job already hangs, and by one recording
# for each rank.
source "$(dirname "$0")/common.sh"
export JOB=hang RANKS=3 CULPRIT=2 STEPS=12 FAULT_STEP=4 COMPUTE_MS=5 REST_US=2000 LIMIT=150

LD_PRELOAD=$LOADER ibvtrace run --shm -- job shm0 0 >late.log &
launcher=$!
wait_for grep -q fault late.log
ibvtrace record -q --all --detail control -o late 2>recorder.log &
recorder=$!
wait_for test -d late
# A wait counts as a hang only once it has lasted.
sleep 5
kill $recorder
wait $recorder
pkill --parent $launcher
wait $launcher || true
expect_verdict late 'hang 2'
expect_json late.json '.findings[0].summary | test("before the recording began")' true

# shellcheck disable=SC2016 # for the shell that starts each rank
WRAPPER='exec ibvtrace record -q --shm --detail control -o each -- "$@"' GRACE_MS=3000 \
	expect_status 1 job shm0 0
expect_eq "recordings" "rank-0 rank-1 rank-2" "$(cd each && echo rank-*)"
expect_verdict each 'hang 2'
