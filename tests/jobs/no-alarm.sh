# shellcheck shell=bash
# Jobs that pause, idle, start slowly or are cut off neither hang nor lose a rank.
source "$(dirname "$0")/common.sh"
# shellcheck source=cases.sh
source "$TESTS/jobs/cases.sh"

start_case checkpoint "$NO_ERROR" --detail=packed RANKS=4 PAUSE_MS=60000
start_case idle "$NO_ERROR" --detail=control PATTERN=server RANKS=4 PAUSE_MS=60000
start_case slow-start "$NO_ERROR" --detail=packed PATTERN=tree RANKS=3 PAUSE_MS=1500 GRACE_MS=60000
start_case pauses "$NO_ERROR" --detail=control PATTERN=pipeline RANKS=3 PAUSE_MS=1500 GRACE_MS=60000
start_case healthy "$NO_ERROR" --detail=packed RANKS=4 STEPS=100000 GRACE_MS=500
finish_cases
