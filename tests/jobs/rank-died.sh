# shellcheck shell=bash
# The rank that dies is named, and what follows in the others is part of that one finding.
source "$(dirname "$0")/common.sh"
# shellcheck source=cases.sh
source "$TESTS/jobs/cases.sh"

start_case killed 'rank-died 4' --detail=packed RANKS=5 CULPRIT=4
start_case leaves 'rank-died 0' --detail=control RANKS=3 CULPRIT=0
start_case killed 'rank-died 2' '--ring 4M' PATTERN=tree RANKS=4 CULPRIT=2 ABORT=1
start_case leaves 'rank-died 3\??' --detail=full PATTERN=tree RANKS=4 CULPRIT=3 WAIT=sleep
finish_cases

ibvtrace report case1 >text || [ $? = 3 ]
expect_match text '^error  rank-died  rank 4 \(.*\) was killed by signal 9 \(SIGKILL\) at '
expect_match text 'In the end, rank'

judge_rewritten case1
