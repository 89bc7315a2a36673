# shellcheck shell=bash
# The rules hold with ibv_wr_* and an SRQ, and name two mistakes that end in no error at all.
source "$(dirname "$0")/scenarios.sh"
export FAULT_BLIND=1

VARIANT=wr,srq record_and_judge extended plain,zero_ids

first='.findings[0] | [.severity, .rule, .evidence[]] | join(" ")'
FAULT_STUCK=1 MAY_BE_VOID=1 VARIANT=qkey record_scenarios qkey ud-recv-too-small
ibvtrace report --json qkey | jq -r "$first" >found
expect_match found '^error qkey-mismatch It carried Q_Key 0x1235, .* has Q_Key 0x1234'

FAULT_STUCK=1 VARIANT=patient record_scenarios patient rnr-exhausted
ibvtrace report --json patient | jq -r "$first" >found
expect_match found '^error stuck It waits for the peer, .* has no receive posted; rnr_retry is 7'
