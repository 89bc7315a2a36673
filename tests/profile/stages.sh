#!/bin/bash
# Stages of known length read true, built-in ones and a program's own.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# exactly STEP [OPTION...] -- COMMAND...: profiles on the clock of test_clock.h.
exactly() { TEST_CLOCK=$1 IBVTRACE_CLOCK=monotonic profile "${@:2}"; }

# expect_length STAGE NANOSECONDS: every pass took just that.
expect_length() {
	expect_json p.json ".total.stages.$1 | [.min_ns, .p50_ns, .max_ns, .total_ns / .count]" \
		"[$2,$2,$2,$2]"
}

# expect_within_bounds STAGE: a real clock cannot be controlled, so the program reads it on both
# sides of each end of a pass. A busy machine widens those bounds, but a pass cannot leave them.
# The 2% are for the histogram's buckets and the counter's measured rate.
expect_within_bounds() {
	local bounds
	bounds=$(sed -n "s/^$1 //p" out | jq -cs 'transpose | map(sort |
		{min_ns: first, p50_ns: .[(length - 1) / 2 | floor], max_ns: last, total_ns: add})')
	jq -e --argjson bounds "$bounds" ".total.stages.$1"' as $stage | $bounds as [$least, $most] |
		$least | keys | all($stage[.] >= $least[.] * 0.98 and $stage[.] <= $most[.] * 1.02)' \
		p.json >/dev/null || fail "$1 is not within $bounds: $(jq -c ".total.stages.$1" p.json)"
}

for api in "" wr; do
	exactly 0 -- profile-queues known-lengths $api
	expect_length post_to_completion 400000
	expect_length completion_to_post 200000
	expect_json p.json '.total.stages.between_polls | [.count, .min_ns, .max_ns, .total_ns]' \
		"[499,0,400000,$((100 * 400000 + 99 * 200000))]"

	profile -- profile-queues known-lengths $api
	expect_counts p.json stages poll_idle=300 poll_ready=200 post_send=100 post_recv=100 \
		completion_to_post=99 post_to_completion=100
	expect_within_bounds post_to_completion
	expect_within_bounds completion_to_post
done

profile -- profile-queues answer-in-another-thread
expect_counts p.json stages completion_to_post=8

profile -- profile-queues unsignalled
expect_counts p.json stages post_send=100 post_to_completion=200

# Sends that will never complete are not matched with completions 100 ms later.
for scene in refused "aborted wr" reset; do
	# shellcheck disable=SC2086
	exactly 0 -- profile-queues $scene
	expect_json p.json '.total.stages | .post_to_completion.count == .poll_ready.count' true
	expect_json p.json .total.stages.post_to_completion.max_ns 0
done

profile --stages 'poll_*, post_recv' -- profile-queues unsignalled
expect_json p.json '.total.stages | keys_unsorted' '["poll_idle","poll_ready","post_recv"]'
expect_eq messages "" "$(cat err)"
profile --stages none -- profile-queues unsignalled
expect_json p.json '[.total.stages, .total.calls.ibv_post_send.count]' '[{},100]'

for clock in counter monotonic; do
	IBVTRACE_CLOCK=$clock profile -- profile-own known-lengths
	expect_counts p.json stages outer=100 inner=100 straddling=100
	for stage in outer inner straddling; do expect_within_bounds $stage; done
done
exactly 0 -- profile-own known-lengths
expect_length outer 300000
expect_length inner 100000
expect_length straddling 200000

profile --stages in?er,outter -- profile-own known-lengths
expect_json p.json '.total.stages | keys' '["inner"]'
expect_eq messages "ibvtrace: no stage matched 'outter'" "$(cat err)"

# The timer's cost is measured and taken off, so an empty stage reads as nothing.
exactly 25 -- profile-own empty
expect_json p.json '.processes[0].timer_cost_ns == 25' true
expect_length inner 0
# On the CPU's counter, its median is at least below that cost.
profile -- profile-own empty
[ -n "$SANITIZE" ] || expect_json p.json '.processes[0] | .stages.inner.p50_ns < .timer_cost_ns' true

profile -- profile-own across-threads
expect_counts p.json stages outer=400 straddling=1 inner=400000
expect_json p.json '.total.stages | [.outer, .straddling] | all(.min_ns >= 4.9e6)' true

profile -- profile-own odd-names
expect_counts p.json stages twice=2 "post_send (own)=1" post_send=0 '\"quoted\" \u001b[31m\n\ufffd=1'
expect_status 0 ibvtrace profile -- profile-own odd-names
expect_match out '^"quoted" \\x1b\[31m\\x0a\\xff|^"quoted" \\x1b\[31m\\x0a. +1 '

profile -- profile-own too-many
expect_json p.json '[.total.stages[].count] | add' 1024
expect_eq messages "libibprof: more than 1024 stages and intervals; the rest are not counted" "$(cat err)"

expect_status 0 profile-own unwatched
expect_eq "output with nothing preloaded" "" "$(cat out err)"
