# shellcheck shell=bash
# Each way of giving up an MR's memory is seen, and none is a finding if the MR is not used again.
source "$(dirname "$0")/../lib.sh"
need jq

seen() {
	ibvtrace export --format jsonl -o - "$1" |
		jq -r 'select(.event == "mr_unmapped").fields | select(.function != "") |
			"\(.mr) \(.function) \(.length) \(.shared)"'
}

lttng-sessiond --daemonize --no-kernel
for binding in '' 1; do
	LD_BIND_NOW=$binding ibvtrace record -q --shm -o "trace$binding" -- unmappings >expected
	expect_eq "the unmappings" "$(cat expected)" "$(seen "trace$binding")"
done
expect_eq "findings" '[]' "$(ibvtrace report --json trace | jq -c .findings)"

IBVTRACE_WATCH_MEMORY=0 ibvtrace record -q --shm -o unwatched -- unmappings >expected
expect_eq "with IBVTRACE_WATCH_MEMORY=0" "" "$(seen unwatched)"
