# shellcheck shell=bash
# The rank that stops is named, in each pattern, at each detail level and from a ring.
source "$(dirname "$0")/common.sh"
# shellcheck source=cases.sh
source "$TESTS/jobs/cases.sh"

# Each ends by its launcher's SIGTERM, once the others have waited.
start_case hang 'hang 4' --detail=packed RANKS=6 CULPRIT=4
start_case stopped 'hang 0' --detail=full RANKS=3 CULPRIT=0
start_case hang 'hang 3' --detail=control PATTERN=tree RANKS=5 CULPRIT=3 WAIT=sleep
start_case hang 'hang 1' '--ring 4M' PATTERN=all-to-all RANKS=4 CULPRIT=1 SIGNAL_EVERY=8 SRQ=1
finish_cases
start_case hang 'hang 2' --detail=control PATTERN=pipeline RANKS=4 CULPRIT=2
start_case hang 'hang 0' --detail=packed PATTERN=server RANKS=4 CULPRIT=0 WAIT=sleep
start_case hang 'hang 2' --detail=packed PATTERN=server RANKS=4 CULPRIT=2
finish_cases

ibvtrace report case1 >text || [ $? = 3 ]
expect_match text '^error  hang  rank 4 \(.* pid [0-9]+\) stopped at [0-9.]+ s, and all 5 other ranks wait for it$'
expect_match text 'Ranks 3 and 5 wait for it directly; the rest wait through them'
expect_match text 'its thread was in [a-z_0-9]*pause'

for name in case1 case3; do judge_rewritten $name; done
