// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Writes a process's flows as flow_index.c reads them. */
#include "analyze/digest/flows_private.h"
#include "analyze/model/state.h"

CARRY_RESTS_ON(SPELL_SHIFT, 14);
CARRY_RESTS_ON(SPELL_BUCKETS, 192);
CARRY_RESTS_ON(SPELL_PERIODS, 64);
CARRY_RESTS_ON(TRANSIT_SHIFT, 9);
CARRY_RESTS_ON(FLOW_KINDS, 4);

static void save_spells(const struct rank_time *time, struct bytes *out)
{
	for (int i = 0; i < SPELL_BUCKETS; i++) {
		if (!time->spells[i].count)
			continue;
		bytes_put_number(out, time->spells[i].count);
		bytes_put_number(out, i);
		bytes_put_number(out, time->spells[i].sum);
	}
	bytes_put_number(out, 0);
	bytes_put_number(out, time->period_shift);
	for (int i = 0; i < SPELL_PERIODS; i++) {
		const struct spell_period *period = &time->periods[i];

		bytes_put_number(out, (uint64_t)period->sum >> SAMPLE_SHIFT);
		if ((uint64_t)period->sum >> SAMPLE_SHIFT)
			bytes_put_number(out,
					 (uint64_t)(period->squares / period->sum) >> SAMPLE_SHIFT);
	}
}

static void save_time(const struct rank_time *time, struct bytes *out)
{
	const int64_t values[] = { time->first - time->process->first_time,
				   time->last - time->first,
				   time->own,
				   time->waiting,
				   (int64_t)time->sends,
				   (int64_t)time->datagrams,
				   (int64_t)time->bytes,
				   (int64_t)time->receives,
				   (int64_t)time->received_bytes };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		bytes_put_number(out, values[i]);
	save_spells(time, out);
}

static void save_paths(const struct gathered_flow *flow, struct bytes *out)
{
	array_for_each(&flow->paths, path) {
		uint64_t seen = path->transits[0];
		int median = 0;

		while (2 * seen < path->count)
			seen += path->transits[++median];
		bytes_put_number(out, path->size_class);
		bytes_put_number(out, path->count);
		bytes_put_number(out, path->bytes);
		bytes_put_number(out, path->sum);
		bytes_put_number(out, median);
	}
}

/* Returns the first sample of a later flow. */
static const struct kept_sample *save_samples(const struct gathered_flow *flow,
					      const struct kept_sample *kept,
					      const struct kept_sample *end, struct bytes *out)
{
	bool outgoing = flow_is_outgoing(flow->kind);
	int64_t time = flow->qp->process->pub.first_time;
	uint64_t number = 0;

	for (; kept < end && kept->flow == flow; kept++) {
		const struct flow_sample *sample = &kept->sample;
		int64_t own = outgoing ? sample->posted : sample->completed;
		bool both = sample->posted && sample->completed;

		bytes_put_number(out, sample->number - number);
		bytes_put_signed(out, own - time);
		bytes_put_number(out, both ? MAX(sample->completed - sample->posted, 0) + 1 : 0);
		bytes_put_number(out, sample->interval >> SAMPLE_SHIFT);
		bytes_put_number(out, sample->idle >> SAMPLE_SHIFT);
		bytes_put_number(out, sample->calm > 0 ? 64 - __builtin_clzll(sample->calm) : 0);
		if (outgoing)
			bytes_put_number(out, sample->size_class);
		number = sample->number;
		time = own;
	}
	return kept;
}

/* Whether its nth request is the nth that the QP ever had. */
static bool is_numbered(const struct gathered_flow *flow)
{
	const struct qp *qp = flow->qp;

	if (flow->kind == FLOW_RECEIVES)
		return queue_is_counted(&qp->rq, qp->process) &&
		       flow->count == qp->messages_received;
	return flow->kind == FLOW_SENDS && queue_is_counted(&qp->sq, qp->process) &&
	       flow->count == qp->messages_sent;
}

static void save_head(const struct gathered_flow *flow, size_t qp_step, struct bytes *out)
{
	bytes_put_number(out, qp_step);
	bytes_put_number(out, flow->kind | is_numbered(flow) << 2);
	bytes_put_number(out, flow->remote_qp_num);
	if (flow->remote_qp_num && flow->kind == FLOW_SENDS) {
		bytes_put_number(out, flow->av.dlid);
		bytes_put_number(out, flow->av.is_global);
		bytes_put(out, &flow->av.dgid, sizeof(flow->av.dgid));
	}
	bytes_put_number(out, flow->count);
	bytes_put_number(out, flow->requests - MIN(flow->count, flow->requests));
	bytes_put_number(out, flow->idle);
	bytes_put_number(out, flow->long_idles);
}

static int by_qp(const void *left, const void *right)
{
	const struct gathered_flow *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->qp != b->qp)
		return a->qp->pub.index < b->qp->pub.index ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->remote_qp_num > b->remote_qp_num) - (a->remote_qp_num < b->remote_qp_num);
}

static int by_flow(const void *left, const void *right)
{
	const struct kept_sample *a = left, *b = right;

	if (a->flow != b->flow)
		return a->flow->place < b->flow->place ? -1 : 1;
	return (a->sample.number > b->sample.number) - (a->sample.number < b->sample.number);
}

static void sort_flows(struct process_flows *own)
{
	if (own->all.count)
		qsort(own->all.items, own->all.count, sizeof(void *), by_qp);
	for (size_t i = 0; i < own->all.count; i++)
		own->all.items[i]->place = i;
	if (own->samples.count)
		qsort(own->samples.items, own->samples.count, sizeof(*own->samples.items), by_flow);
}

void flows_save(struct flows *flows, const struct process *process, struct bytes *out)
{
	uint32_t index = process->pub.index;
	struct process_flows *own =
		index < flows->processes.count ? flows->processes.items[index] : NULL;
	const struct kept_sample *kept;
	struct bytes part = {};
	size_t qp = 0;

	if (!own)
		return;
	flows_thin(flows, own);
	sort_flows(own);
	kept = own->samples.items;
	bytes_put_number(out, (uint64_t)MIN(own->threshold, 0x1p62));
	if (own->time.first)
		save_time(&own->time, &part);
	put_sized(out, &part);
	array_for_each(&own->all, flow) {
		size_t before = qp;

		while (process->qps.items[qp] != (*flow)->qp)
			qp++;
		save_head(*flow, qp - before, out);
		part.size = 0;
		save_paths(*flow, &part);
		put_sized(out, &part);
		part.size = 0;
		if (kept)
			kept = save_samples(*flow, kept, own->samples.items + own->samples.count,
					    &part);
		put_sized(out, &part);
	}
	free(part.data);
}
