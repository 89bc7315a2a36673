# shellcheck shell=bash
# Where packed records alone are wanted, other handlers write them. Those must say the same as
# ordinary events do. SEED=N draws other traffic.
source "$(dirname "$0")/hook.sh"

start_daemon
for detail in full packed; do
	ibvtrace record -q -o $detail --detail $detail --buffers "$(($(getconf _NPROCESSORS_CONF) * 9))M" -- \
		varied "${SEED:-1}" 3000 60
	ibvtrace export --format jsonl -o $detail.jsonl $detail
	# Without what differs from run to run. An AH is known by its address.
	grep -E '"event":"(post_|completion|req_notify_cq)' $detail.jsonl |
		sed -E 's/.*"event"/"event"/; s/"(pid|tid|caller)":[^,}]*//g' |
		awk -F'"ah":' -v OFS= 'NF > 1 {
			ah = substr($2, 1, index($2, ","))
			if (!(ah in numbers)) numbers[ah] = ++known
			$2 = numbers[ah] substr($2, length(ah))
		} 1' >$detail.events
	# The last that was said of each queue's counts.
	grep -E '"event":"(qp|srq)_progress"' $detail.jsonl |
		jq -cs 'group_by([.event, .fields.qp, .fields.srq])[] | last.fields | del(.still_ns)' >$detail.counts
done
(($(wc -l <full.events) > 10000 && $(wc -l <full.counts) > 100)) || fail "too little was recorded"
diff full.events packed.events
diff full.counts packed.counts
