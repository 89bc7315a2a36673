#!/bin/bash
# The demo's story comes from real traces.
# shellcheck source=../record/common.sh
source "$(dirname "$0")/../record/common.sh"
start_daemon

expect_status 0 env --ignore-signal=CHLD ibvtrace demo -o kept
sed '/^2\. A fault/,$d' out >healthy.txt
sed -n '/^2\. A fault/,/^3\. A job/p' out >faulty.txt
sed -n '/^3\. A job/,$p' out >hung.txt
expect_match healthy.txt 'stored and checked 1000 of 1000'
expect_match faulty.txt 'failed with status 10'
expect_match faulty.txt 'error +bad-rkey'
expect_match faulty.txt 'deregistered'
expect_match hung.txt '^error +hang +rank 4 .* all 5 other ranks wait for it'
expect_match hung.txt '(was|were) in [a-z_0-9]*futex'

ibvtrace report --json kept/healthy >healthy.json
expect_json healthy.json '[.findings[] | select(.severity != "info")]' '[]'
expect_json healthy.json '[.qps[].sends.completed] | max' 3000
expect_json healthy.json '[.qps[].pid] | unique | length' 2
expect_json healthy.json '([.qps[].pid] | sort) == ([.qps[].peer.pid] | sort)' true

expect_status 125 ibvtrace demo -o kept
expect_match err 'never overwritten'
expect_status 2 ibvtrace demo extra
