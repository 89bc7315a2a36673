# shellcheck shell=bash
# What report makes of the recordings on kernel rxe: faults.c, rdma_cm, and healthy stock programs.
source "$(dirname "$0")/../../lib.sh"
need jq python3
results=$(dirname "$OUT")

tar -xf "$results/faults/runs.tar"
"$TESTS/rules/judge.py" rxe plain recorded.clients recorded
"$TESTS/rules/judge.py" rxe plain,packed,zero_ids,clocks,one_end,lost blind.clients blind

# expect_only SCENARIO REGEX: its one error.
expect_only() {
	ibvtrace report --json "$OUT/$1" |
		jq -r '.findings[] | select(.severity == "error") | [.rule, .evidence[]] | join(" ")' >found
	expect_match found "$2"
	expect_eq "errors of $1" 1 "$(wc -l <found)"
}
expect_status 0 ibvtrace report --json "$OUT/healthy"
expect_json out .findings '[]'
expect_only rkey-stale '^bad-rkey rkey 0x[0-9a-f]+ was deregistered by the peer'
expect_only recv-too-small '^recv-too-small A message of 512 bytes .* receive of 256 bytes'
expect_only rnr-exhausted '^rnr-exhausted .* had no receive posted'
expect_only peer-gone '^peer-gone .* before this was posted'

for server in "$results"/stock-programs/*.server; do
	client=${server%.server}.client
	expect_status 0 ibvtrace report --check "$server" "$client"
	expect_status 0 ibvtrace report --check "$server"
	expect_status 0 ibvtrace report --check "$client"
done
