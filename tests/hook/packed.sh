# shellcheck shell=bash
# Packed records say the same as ordinary events, the two can be recorded together, and a batch
# that is not full still gets out.
source "$(dirname "$0")/hook.sh"

# The data path's events, without what differs from run to run.
data_events() {
	ibvtrace export --format jsonl -o - "$1" |
		jq -c 'select(.event | test("^(post_(send|recv|sge)|completion|req_notify_cq|cq_event)$")) |
			del(.time, .elapsed_ns)'
}

has_packed_records() {
	snapshot_has flush . &&
		(($(values "$TMP/flush" batch count | sed 's/ /+/g; s/^$/0/') == $1))
}
export -f has_packed_records values

start_daemon

# One run, seen by three recordings.
start_session ordinary 'ibv_*'
start_session packed 'ibvpack_*,ibv_*:state_*'
start_session both 'ibv_*,ibvpack_*'
create_session dump 'ibv_*:state_end' --snapshot
DUMP=dump traced every-call >expected
for session in ordinary packed both; do
	end_session $session
	data_events $session >$session.jsonl
done
expect_eq "events" "$(grep -cE '^(post_(send|recv|sge)|completion|req_notify_cq|cq_event) ' expected)" \
	"$(wc -l <ordinary.jsonl)"
expect_eq "records" "$(wc -l <ordinary.jsonl)" "$(values both process_exit packed_records)"
expect_eq "ordinary events among the packed" 0 "$(count packed :post_send:)"
diff ordinary.jsonl packed.jsonl
diff ordinary.jsonl both.jsonl

for scenario in thread-exits thread-blocks; do
	start_session flush 'ibvpack_*' --snapshot
	LD_PRELOAD=$LOADER expect_status 137 hazards $scenario
	end_session flush
done
