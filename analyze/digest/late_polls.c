// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A wait that a message ends was late only for as long as the message had been posted, which the
 * receiver's digest cannot know. So it sums such waits whole (analyze/stats/time_waits.c), and the
 * messages that both ends have sampled tell what part of them counts.
 */
#include "analyze/digest/estimate.h"

struct sampled_waits {
	double length;
	double lay;
	int64_t longest;
};

static void add_message(void *data, const struct flow *sender, const struct flow *receiver)
{
	struct sampled_waits *waits =
		(struct sampled_waits *)data + receiver->qp->process->pub.index;
	const struct flow_sample *receive = &receiver->sample;
	int64_t lay = MIN(MAX(receive->completed - sender->sample.posted, 0), receive->idle);
	double times = flows_message_weight(sender, receiver);

	if (receive->idle < LONG_STRETCH_NS)
		return;
	waits->length += times * (double)receive->idle;
	waits->lay += times * (double)lay;
	waits->longest = MAX(waits->longest, lay);
}

/* The part of its idle time before receives for which the sender is known. */
static double paired_part(const struct flow_index *index, const struct saved_flows *saved)
{
	double all = 0, paired = 0;

	for (size_t place = saved->first; place < saved->first + saved->count; place++) {
		struct flow flow = flow_at(index, place), sender;

		if (flow.kind != FLOW_RECEIVES || !qp_is_reliable(flow.qp))
			continue;
		all += (double)flow.idle;
		if (flow_partner(index, place, &sender) && flows_in_step(&flow, &sender))
			paired += (double)flow.idle;
	}
	return all ? paired / all : 0;
}

static void add_estimate(struct late_polls *late, const struct sampled_waits *sampled, double part)
{
	double length = part * (double)MIN(MAX(late->unmatched.length, 0), CARRY_LONGEST_NS);

	/* No wait is shorter than a nanosecond. */
	late->sum.count += (uint64_t)(part * (double)MIN(late->unmatched.count, CARRY_LONGEST_NS));
	late->sum.length += (int64_t)length;
	late->sum.lay += MIN((int64_t)(length * sampled->lay / sampled->length),
			     MAX(late->unmatched.lay, 0));
	late->longest = MAX(late->longest, sampled->longest);
}

static bool any_unmatched(const struct time_uses *uses)
{
	array_for_each(&uses->all, use)
		if (*use && (*use)->late.unmatched.count)
			return true;
	return false;
}

void late_polls_estimate(struct time_uses *uses, const struct flow_index *index)
{
	struct sampled_waits *all;

	if (!any_unmatched(uses))
		return;
	all = calloc(index->processes.count, sizeof(*all));
	uses->out_of_memory |= !all;
	if (!all)
		return;
	flow_index_messages(index, add_message, all);
	for (size_t i = 0; i < index->processes.count; i++) {
		const struct saved_flows *saved = index->processes.items[i];
		struct time_use *use =
			all[i].length ? time_use_of(uses, &saved->process->pub) : NULL;

		if (use && use->late.unmatched.count)
			add_estimate(&use->late, &all[i], paired_part(index, saved));
	}
	free(all);
}
