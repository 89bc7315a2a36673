#!/bin/bash
# Stages and injected failures in a recording.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
need lttng-sessiond babeltrace2
lttng-sessiond -d --no-kernel

# record NAME [OPTION...] -- COMMAND...: leaves the events in NAME.txt.
record() {
	expect_status 0 ibvtrace record -q -o "$@"
	babeltrace2 "$1" >"$1.txt"
}
count() { grep -cE "$1" "$2" || true; }

expect_stages() {
	expect_eq "stages in $1" 300 "$(count ':stage: ' "$1")"
	# Each pass lies within 5% of the bounds that the program itself measured.
	grep 'name = "outer"' "$1" | grep -oP 'duration_ns = \K[0-9]+' | paste - <(sed 's/[][,]/ /g' out) >lengths
	expect_eq "passes of outer in $1" 100 "$(awk '$1 >= 0.95 * $3 && $1 <= 1.05 * $4' lengths | wc -l)"
}

LD_PRELOAD=$MOCK record plain -- profile-own with-a-device
expect_stages plain.txt
LD_PRELOAD=$MOCK record control --detail control -- profile-own with-a-device
expect_eq "stages at the control level" 0 "$(count ':stage: ' control.txt)"

# A stage that the profile leaves out is still recorded.
LD_PRELOAD=$MOCK record both -- ibvtrace profile --json -o p.json --stages outer -- profile-own with-a-device
expect_stages both.txt
expect_json p.json '.total.stages | map_values(.count)' '{"outer":100}'

# Either command may run the other.
profile --inject post_send:3=ENOMEM,completion:9=RETRY_EXC_ERR,alloc_pd:2 -- \
	ibvtrace record -q -o injected --detail full -- profile-survivor 10
babeltrace2 injected >injected.txt
expect_counts p.json calls ibv_post_send=11 ibv_post_recv=10 ibv_poll_cq=20 ibv_query_port=1
# The tracer's own thread may write anything between the program's events.
grep -E ':(injected|alloc_pd|post_[a-z]*|completion[a-z_]*): ' injected.txt | grep -A 2 ':injected: ' |
	paste -sd ' ' >marks
expect_eq marks 3 "$(count ':injected: ' injected.txt)"
expect_match marks 'nth = 2, .*ret = 5, .*call = "ibv_alloc_pd" [^[]*\[[^[]*:alloc_pd: [^[]*ret = 5'
expect_match marks 'nth = 3, wr_id = 0x6, .*ret = 12, .*call = "ibv_post_send" [^[]*\[[^[]*:post_failed: '
expect_match marks 'nth = 9, .*RETRY_EXC_ERR.*call = "completion" .*:completion_error: [^[]*vendor_err = 0x0,'

IBPROF_MODE=USE_IBV=2 IBPROF_ERR_PERCENT=100 IBVTRACE_INJECT=post_send:1 \
	record traced --detail full -- profile-survivor 10
expect_eq "failures when only traced" "0 1" "$(count ':(injected|post_failed): ' traced.txt) $(wc -l <out)"
