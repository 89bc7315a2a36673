// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The time before a post is a process's own, whatever its peers do (analyze/stats/waits.c). The
 * time before a completion is only "idle": whether it waited or polled late depends on when the
 * peer sent. So idle time is summed for each flow, and a sample of the flow's requests is kept, by
 * which the report divides that sum.
 *
 * Both ends must sample the same messages, and cannot talk. So a message's priority is its weight
 * divided by a chance that depends only on its number, and those of the highest priority are kept.
 * The weight is mostly the time since the flow's last message, which is much the same at both ends.
 * That also favours the first message after each pause, which is the one that ends a wait.
 */
#include "analyze/digest/flows_private.h"
#include "analyze/model/activity.h"
#include "analyze/stats/waits_private.h"

static void *allocated(struct flows *flows, void *memory)
{
	flows->out_of_memory |= !memory;
	return memory;
}

double sample_chance(const struct qp *qp, uint32_t remote_qp_num, uint64_t number)
{
	uint64_t salt = (uint64_t)qp->pub.qp_num + (remote_qp_num ?: qp->pub.attr.dest_qp_num);
	uint64_t mixed = (number + (salt << 40) + 1) * 0x9e3779b97f4a7c15ULL;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ULL;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebULL;
	return (double)((int64_t)(mixed >> 11) + 1) * 0x1p-53;
}

static struct process_flows *process_flows(struct flows *flows, const struct model_process *process,
					   bool make)
{
	struct process_flows **slot =
		allocated(flows, array_reach(&flows->processes, process->index));

	if (!slot)
		return NULL;
	if (!*slot && make && (*slot = allocated(flows, calloc(1, sizeof(**slot)))))
		(*slot)->time.process = process;
	return *slot;
}

static struct gathered_flow *add_flow(struct flows *flows, struct process_flows *own,
				      const struct qp *qp, enum flow_kind kind)
{
	struct gathered_flow *flow = allocated(flows, calloc(1, sizeof(*flow)));
	struct gathered_flow **slot = flow ? allocated(flows, array_add(&own->all)) : NULL;

	if (!slot) {
		free(flow);
		return NULL;
	}
	*flow = (struct gathered_flow){ qp, kind };
	return *slot = flow;
}

static struct gathered_flow *qp_flow(struct flows *flows, struct process_flows *own,
				     const struct qp *qp, enum flow_kind kind)
{
	struct qp_flows **slot = allocated(flows, array_reach(&flows->qps, qp->pub.index));

	if (!slot || (!*slot && !(*slot = allocated(flows, calloc(1, sizeof(**slot))))))
		return NULL;
	if (!(*slot)->of_kind[kind])
		(*slot)->of_kind[kind] = add_flow(flows, own, qp, kind);
	return (*slot)->of_kind[kind];
}

/* `av` is NULL for those that it receives. A program may make an AH for each datagram. */
static struct gathered_flow *datagram_flow(struct flows *flows, struct process_flows *own,
					   const struct qp *qp, const struct ev_av *av,
					   uint32_t remote_qp_num)
{
	struct map_key key = MAP_KEY((uint64_t)qp->pub.index << 32 | remote_qp_num, 0);
	struct gathered_flow *flow;
	uint64_t gid[2];

	if (av) {
		memcpy(gid, &av->dgid, sizeof(gid));
		key.low =
			((gid[0] * 0x9e3779b97f4a7c15ULL + gid[1]) ^ (uint64_t)av->dlid << 1) ?: 1;
	}
	flow = map_get(&own->datagram_flows, key);
	if (flow || !(flow = add_flow(flows, own, qp, av ? FLOW_SENDS : FLOW_RECEIVES)))
		return flow;
	flow->remote_qp_num = remote_qp_num;
	flow->av = av ? *av : (struct ev_av){};
	flows->out_of_memory |= !map_put(&own->datagram_flows, key, flow);
	return flow;
}

static struct gathered_flow *flow_of_send(struct flows *flows, struct process_flows *own,
					  const struct qp *qp, const struct model_request *send)
{
	const struct ah *ah = send->destination.ah ? qp->device->recent_ah : NULL;

	if (!opcode_needs_receive(send->opcode))
		return qp_flow(flows, own, qp, FLOW_ONE_SIDED);
	if (ah && ah->number == send->destination.ah)
		return datagram_flow(flows, own, qp, &ah->av, send->destination.qp_num);
	return qp_flow(flows, own, qp, FLOW_SENDS);
}

static int by_priority(const void *left, const void *right)
{
	double a = ((const struct kept_sample *)left)->priority;
	double b = ((const struct kept_sample *)right)->priority;

	return (a < b) - (a > b);
}

static void await_completion(struct flows *flows, struct process_flows *own, size_t place)
{
	uint64_t id = own->samples.items[place].id;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (id && !map_put(&own->by_id, MAP_KEY(0, id), (void *)(place + 1)))
		flows->out_of_memory = true;
}

void flows_thin(struct flows *flows, struct process_flows *own)
{
	if (own->samples.count <= flows->most_samples)
		return;
	qsort(own->samples.items, own->samples.count, sizeof(*own->samples.items), by_priority);
	own->threshold = own->samples.items[flows->most_samples].priority;
	own->samples.count = flows->most_samples;
	map_clear(&own->by_id, NULL);
	for (size_t i = 0; i < own->samples.count; i++)
		await_completion(flows, own, i);
}

static double priority_of(const struct gathered_flow *flow, const struct flow_sample *sample)
{
	return sample_weight(sample) / sample_chance(flow->qp, flow->remote_qp_num, sample->number);
}

static void offer(struct flows *flows, struct process_flows *own, const struct gathered_flow *flow,
		  const struct flow_sample *sample, uint64_t id)
{
	double priority = priority_of(flow, sample);
	struct kept_sample *kept;

	if (likely(priority <= own->threshold) ||
	    !(kept = allocated(flows, array_add(&own->samples))))
		return;
	*kept = (struct kept_sample){ *sample, flow, id, priority };
	await_completion(flows, own, own->samples.count - 1);
	if (own->samples.count > 2 * flows->most_samples)
		flows_thin(flows, own);
}

/* Ends the time since the process's last event, and returns its length; 0 if it was not seen. */
static int64_t end_stretch(struct rank_time *time, int64_t end)
{
	int64_t length = end - time->last;

	if (!time->first)
		time->first = end;
	if (!time->last || length < 0 ||
	    (length >= BRIEF_NS &&
	     ((const struct process *)time->process)->losses.any.end > time->last))
		length = 0;
	time->last = end;
	return length;
}

static void end_own_time(struct process_flows *own, int64_t end)
{
	int64_t length = end_stretch(&own->time, end);

	own->time.own += length;
	own->time.spell += length;
	if (length >= QUICK_NS)
		own->worked = end;
}

static void end_idle_time(struct process_flows *own, struct gathered_flow *flow,
			  struct flow_sample *sample, int64_t end)
{
	sample->completed = end;
	sample->idle = end_stretch(&own->time, end);
	sample->calm = end - MAX(own->worked, own->time.first);
	flow->idle += sample->idle;
	flow->long_idles += sample->idle >= LONG_WAIT_NS;
}

/* Counts the flow's next request, which was posted or completed at `time`. */
static struct flow_sample next_sample(const struct process_flows *own, struct gathered_flow *flow,
				      int64_t time)
{
	int64_t since = flow->last ?: own->time.first ?: time;

	flow->last = time;
	return (struct flow_sample){ flow->count++, .interval = MAX(time - since, 0) };
}

static void add_ticket(struct flows *flows, struct process_flows *own, const struct qp *qp,
		       int64_t time)
{
	struct gathered_flow *flow = qp_flow(flows, own, qp, FLOW_TICKETS);
	struct flow_sample sample;

	if (!flow)
		return;
	sample = next_sample(own, flow, time);
	end_idle_time(own, flow, &sample, time);
	offer(flows, own, flow, &sample, 0);
}

static void add_send(struct flows *flows, struct process_flows *own, const struct qp *qp,
		     const struct model_request *send)
{
	struct gathered_flow *flow = flow_of_send(flows, own, qp, send);
	struct rank_time *time = &own->time;
	struct flow_sample sample;

	if (!flow)
		return;
	flow->requests++;
	if (qp->datagram && send->length <= ACK_BYTES)
		return;
	sample = next_sample(own, flow, send->posted);
	sample.posted = send->posted;
	sample.size_class = size_class_of(send->length);
	offer(flows, own, flow, &sample, send->send_flags & IBV_SEND_SIGNALED ? send->id : 0);
	if (qp->datagram && time->last && is_resending(qp)) {
		time->waiting += end_stretch(time, send->posted);
		return;
	}
	if (send->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		add_ticket(flows, own, qp, send->posted);
	else
		end_own_time(own, send->posted);
	if (time->spell >> SPELL_SHIFT > 0)
		count_spell(time);
	time->spell = 0;
	time->sends++;
	time->datagrams += qp->datagram;
	time->bytes += send->length;
}

void flows_add_post(struct flows *flows, const struct model_process *process,
		    const struct model_qp *qp, const struct model_request *request)
{
	bool send = request->opcode != EV_NO_OPCODE;
	struct process_flows *own = process_flows(flows, process, send);

	if (own && send)
		add_send(flows, own, qp_of(qp), request);
	else if (own && own->time.first)
		end_own_time(own, request->posted);
}

static void add_receive(struct flows *flows, struct process_flows *own,
			const struct model_retired *retired)
{
	const struct qp *qp = qp_of(retired->qp);
	struct gathered_flow *flow =
		qp->datagram ? datagram_flow(flows, own, qp, NULL, qp->source_qp_num) :
			       qp_flow(flows, own, qp, FLOW_RECEIVES);
	struct flow_sample sample;

	if (!flow)
		return;
	sample = next_sample(own, flow, retired->time);
	sample.posted = retired->latency >= 0 ? retired->request->posted : 0;
	end_idle_time(own, flow, &sample, retired->time);
	own->time.receives++;
	own->time.received_bytes += retired->bytes;
	offer(flows, own, flow, &sample, 0);
}

static void count_own_transit(struct flows *flows, struct gathered_flow *flow,
			      const struct flow_sample *sample, uint32_t bytes)
{
	int64_t length = MAX(sample->completed - MAX(sample->posted, flow->last_arrival), 1);
	struct own_path *path = NULL;

	flow->last_arrival = sample->completed;
	if (length >= QUICK_NS && sample->calm < length / 2)
		return;
	array_for_each(&flow->paths, known)
		if (known->size_class == sample->size_class)
			path = known;
	if (!path && !(path = allocated(flows, array_add(&flow->paths))))
		return;
	path->size_class = sample->size_class;
	path->count++;
	path->bytes += bytes;
	path->sum += length;
	path->transits[transit_bucket(length)]++;
}

static void add_send_completion(struct flows *flows, struct process_flows *own,
				const struct model_retired *retired)
{
	const struct model_request *send = retired->request;
	const struct qp *qp = qp_of(retired->qp);
	bool message = opcode_needs_receive(send->opcode);
	struct gathered_flow *flow = qp_flow(flows, own, qp, message ? FLOW_SENDS : FLOW_ONE_SIDED);
	size_t place = (uintptr_t)map_remove(&own->by_id, MAP_KEY(0, send->id));
	struct flow_sample sample = { message ? send->message : qp->pub.sends.completed - 1,
				      send->posted, .size_class = size_class_of(send->length) };
	struct kept_sample *kept = place ? &own->samples.items[place - 1] : NULL;

	if (!flow)
		return;
	if (kept) {
		kept->id = 0;
		sample = kept->sample;
	}
	end_idle_time(own, flow, &sample, retired->time);
	if (retired->latency < 0 || send->destination.qp_num)
		return;
	count_own_transit(flows, flow, &sample, send->length);
	if (kept)
		*kept = (struct kept_sample){ sample, flow, 0, priority_of(flow, &sample) };
	else
		offer(flows, own, flow, &sample, 0);
}

void flows_add_retired(struct flows *flows, const struct model_retired *retired)
{
	struct process_flows *own;

	if (!retired->qp || retired->status != IBV_WC_SUCCESS ||
	    retired->outcome != MODEL_COMPLETED ||
	    (qp_of(retired->qp)->datagram && retired->bytes <= ACK_BYTES))
		return;
	own = process_flows(flows, retired->qp->process, true);
	if (own && retired->queue == EV_QUEUE_SEND)
		add_send_completion(flows, own, retired);
	else if (own)
		add_receive(flows, own, retired);
}

void flows_clear(struct flows *flows)
{
	array_for_each(&flows->processes, slot) {
		struct process_flows *own = *slot;

		if (!own)
			continue;
		array_for_each(&own->all, flow) {
			free((*flow)->paths.items);
			free(*flow);
		}
		free(own->all.items);
		free(own->samples.items);
		map_clear(&own->datagram_flows, NULL);
		map_clear(&own->by_id, NULL);
		free(own);
	}
	array_for_each(&flows->qps, qp)
		free(*qp);
	free(flows->processes.items);
	free(flows->qps.items);
	*flows = (struct flows){ flows->most_samples };
}
