# shellcheck shell=bash
# Each mistake of faults.c is named, however it is recorded, and whether or not the program looks.
source "$(dirname "$0")/scenarios.sh"

RECORD='--detail full' record_and_judge full plain,packed
FAULT_BLIND=1 RECORD='--detail packed' record_and_judge blind plain,zero_ids,clocks,one_end,lost
FAULT_BLIND=1 RECORD='--detail control' record_and_judge control control

ibvtrace report --json full >full.json
client=$(awk '$1 == "healthy" { print $2 }' full.clients)
counts='[.posted, .completed, .errors, .bytes]'
expect_json full.json ".qps[] | select(.pid == $client).sends | $counts" '[22,22,0,37256]'
expect_json full.json ".qps[] | select(.peer.pid == $client).recvs | $counts" '[24,19,5,4480]'
expect_json full.json ".qps[] | select(.pid == $client).latency_ns.count" 10
