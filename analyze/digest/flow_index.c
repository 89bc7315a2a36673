// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/flow_index.h"

#include "analyze/model/private.h"

static int64_t get_span(struct bytes_cursor *in, unsigned int shift)
{
	uint64_t span = bytes_get_number(in);

	return (int64_t)(MIN(span, (uint64_t)CARRY_LONGEST_NS >> shift) << shift);
}

/* Reads a flow from after the step to its QP. */
static void read_flow(struct bytes_cursor *in, struct flow *flow)
{
	uint64_t kind = bytes_get_number(in);

	flow->kind = kind % FLOW_KINDS;
	flow->numbered = kind >> 2 & 1;
	flow->remote_qp_num = bytes_get_number(in);
	if (flow->remote_qp_num && flow->kind == FLOW_SENDS) {
		const void *gid;

		flow->av.dlid = bytes_get_number(in);
		flow->av.is_global = bytes_get_number(in);
		gid = bytes_get(in, sizeof(flow->av.dgid));
		if (gid)
			memcpy(&flow->av.dgid, gid, sizeof(flow->av.dgid));
	}
	flow->count = bytes_get_number(in);
	flow->acknowledgements = bytes_get_number(in);
	flow->idle = get_span(in, 0);
	flow->long_idles = get_span(in, 0);
	flow->paths = get_sized(in);
	flow->samples = get_sized(in);
}

static void list_flows(struct flow_index *index, struct saved_flows *saved, struct bytes_cursor in)
{
	uint64_t qp = 0;

	saved->threshold = (double)bytes_get_number(&in);
	saved->time = get_sized(&in);
	saved->first = index->entries.count;
	while (in.at < in.end) {
		struct flow_entry *entry;
		struct flow flow;
		size_t at;

		qp += bytes_get_number(&in);
		at = in.at - saved->data;
		read_flow(&in, &flow);
		if (in.failed || qp >= saved->process->qps.count)
			return;
		entry = array_add(&index->entries);
		index->out_of_memory |= !entry;
		if (!entry)
			return;
		*entry = (struct flow_entry){ saved->process->qps.items[qp], at };
		saved->count++;
	}
}

void flow_index_add(struct flow_index *index, const struct process *process,
		    struct bytes_cursor saved, struct time_origin origin)
{
	size_t size = saved.at ? saved.end - saved.at : 0;
	struct saved_flows *copy;

	if (!size || size > UINT32_MAX)
		return;
	index->out_of_memory |= !array_reach(&index->processes, process->pub.index);
	if (index->out_of_memory || index->processes.items[process->pub.index])
		return;
	copy = malloc(sizeof(*copy) + size);
	index->out_of_memory = !copy;
	if (!copy)
		return;
	*copy = (struct saved_flows){ process, origin, .size = size };
	memcpy(copy->data, saved.at, size);
	index->processes.items[process->pub.index] = copy;
	list_flows(index, copy, (struct bytes_cursor){ copy->data, copy->data + size });
}

void flow_index_clear(struct flow_index *index)
{
	array_for_each(&index->processes, saved)
		free(*saved);
	free(index->processes.items);
	free(index->entries.items);
	*index = (struct flow_index){};
}

struct flow flow_at(const struct flow_index *index, size_t place)
{
	const struct flow_entry *entry = &index->entries.items[place];
	const struct saved_flows *owner = index->processes.items[entry->qp->process->pub.index];
	struct bytes_cursor in = { owner->data + entry->at, owner->data + owner->size };
	struct flow flow = { owner, entry->qp };

	read_flow(&in, &flow);
	return flow;
}

bool flow_partner(const struct flow_index *index, size_t place, struct flow *partner)
{
	uint32_t other = index->entries.items[place].partner;

	*partner = other ? flow_at(index, other - 1) : (struct flow){};
	return other;
}

bool flow_next_sample(struct flow *flow)
{
	struct flow_sample *sample = &flow->sample;
	struct bytes_cursor *in = &flow->samples;
	bool outgoing = flow_is_outgoing(flow->kind);
	int64_t own, latency;
	uint64_t calm;

	if (in->at == in->end)
		return false;
	sample->number += bytes_get_number(in);
	flow->distance += bytes_get_signed(in);
	own = origin_time(&flow->owner->origin, flow->distance);
	latency = get_span(in, 0);
	sample->posted = outgoing ? own : latency ? own - latency + 1 : 0;
	sample->completed = !outgoing ? own : latency ? own + latency - 1 : 0;
	sample->interval = get_span(in, SAMPLE_SHIFT);
	sample->idle = get_span(in, SAMPLE_SHIFT);
	/* It is stored as its number of bits. */
	calm = bytes_get_number(in);
	sample->calm = ((int64_t)3 << MIN(calm, 56)) / 4;
	sample->size_class = outgoing ? bytes_get_number(in) : 0;
	return !in->failed;
}

/* A process's flows are sorted by QP, kind and remote number. Returns the place plus one, or 0. */
static uint32_t find_flow(const struct flow_index *index, const struct qp *qp, enum flow_kind kind,
			  uint32_t remote_qp_num)
{
	uint32_t process = qp->process->pub.index;
	const struct saved_flows *owner =
		process < index->processes.count ? index->processes.items[process] : NULL;
	uint64_t wanted = (uint64_t)kind << 32 | remote_qp_num;

	for (uint32_t low = owner ? owner->first : 0, high = owner ? low + owner->count : 0;
	     low < high;) {
		uint32_t middle = low + (high - low) / 2;
		const struct qp *there = index->entries.items[middle].qp;
		bool before = there->pub.index < qp->pub.index;

		if (there == qp) {
			struct flow flow = flow_at(index, middle);
			uint64_t key = (uint64_t)flow.kind << 32 | flow.remote_qp_num;

			if (key == wanted)
				return middle + 1;
			before = key < wanted;
		}
		if (before)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* Where several senders have one number, the receiver cannot tell them apart. */
#define SEVERAL UINT32_MAX

static void join_flow(struct flow_index *index, uint32_t place)
{
	struct flow flow = flow_at(index, place);
	struct qp *qp = flow.qp, *target = qp->peer;
	uint32_t other, *back;

	if (!flow_is_outgoing(flow.kind))
		return;
	if (flow.remote_qp_num)
		target = peers_destination(qp, &flow.av, flow.remote_qp_num);
	else if (qp->datagram || (target && target->peer != qp))
		return;
	if (!target)
		return;
	if (flow.kind == FLOW_SENDS && !qp_is_reliable(qp) && qp->process->thinned)
		target->messages_addressed += flow.count + flow.acknowledgements;
	other = find_flow(index, target, flow.kind == FLOW_SENDS ? FLOW_RECEIVES : FLOW_TICKETS,
			  target->datagram ? qp->pub.qp_num : 0);
	if (!other)
		return;
	index->entries.items[place].partner = other;
	back = &index->entries.items[other - 1].partner;
	*back = *back ? SEVERAL : place + 1;
}

void flow_index_join(struct flow_index *index)
{
	for (size_t i = 0; i < index->entries.count; i++)
		join_flow(index, i);
	array_for_each(&index->entries, entry)
		if (entry->partner == SEVERAL)
			entry->partner = 0;
}

bool flows_in_step(const struct flow *one, const struct flow *other)
{
	uint64_t fewer = MIN(one->count, other->count), more = MAX(one->count, other->count);

	if (one->kind == FLOW_TICKETS || other->kind == FLOW_TICKETS)
		return more - fewer <= fewer / 16;
	if (!qp_is_reliable(one->qp))
		return more == fewer;
	return one->numbered && other->numbered;
}

void flow_index_messages(const struct flow_index *index, message_visitor *visit, void *data)
{
	for (size_t i = 0; i < index->entries.count; i++) {
		struct flow sender, receiver;
		bool more;

		if (!index->entries.items[i].partner)
			continue;
		sender = flow_at(index, i);
		if (sender.kind != FLOW_SENDS || !qp_is_reliable(sender.qp) ||
		    !flow_partner(index, i, &receiver) || !flows_in_step(&sender, &receiver))
			continue;
		more = flow_next_sample(&receiver);
		while (more && flow_next_sample(&sender)) {
			while (more && receiver.sample.number < sender.sample.number)
				more = flow_next_sample(&receiver);
			if (more && receiver.sample.number == sender.sample.number)
				visit(data, &sender, &receiver);
		}
	}
}

static void load_spells(struct bytes_cursor *in, struct rank_time *time)
{
	for (uint64_t count; (count = get_span(in, 0));) {
		bytes_get_number(in); /* the bucket, which follows from the other two */
		restore_spells(time, count, get_span(in, 0));
	}
	time->period_shift = bytes_get_number(in) % 56;
	for (int i = 0; i < SPELL_PERIODS; i++) {
		struct spell_period *period = &time->periods[i];

		period->sum = (double)get_span(in, SAMPLE_SHIFT);
		period->squares =
			period->sum ? period->sum * (double)get_span(in, SAMPLE_SHIFT) : 0;
	}
}

void flows_load_time(const struct saved_flows *saved, struct rank_time *time)
{
	struct bytes_cursor in = saved->time;
	uint64_t first;

	if (in.at == in.end)
		return;
	first = get_span(&in, 0);
	time->first = origin_time(&saved->origin, first);
	time->last = origin_time(&saved->origin, first + get_span(&in, 0));
	time->own = get_span(&in, 0);
	time->waiting = get_span(&in, 0);
	time->sends = bytes_get_number(&in);
	time->datagrams = bytes_get_number(&in);
	time->bytes = bytes_get_number(&in);
	time->receives = bytes_get_number(&in);
	time->received_bytes = bytes_get_number(&in);
	load_spells(&in, time);
}
