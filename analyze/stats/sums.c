// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* After the last event: what is known of each QP, and the sums by process and in all. */
#include "analyze/stats/internal.h"

static void settle_queue(struct stats_queue *queue, const struct model_qp *qp, enum ev_queue which)
{
	queue->posts_known = model_qp_posts_known(qp, which);
	queue->completions_known = model_qp_completions_known(qp);
	queue->errors_known = model_qp_errors_known(qp);
	/* A send's size is in its post, and a receive's in its completion. */
	queue->bytes_known =
		queue->completions_known && (which != EV_QUEUE_SEND || queue->posts_known);
}

/* Samples have no times of their own, so a filter by time leaves nothing of them. */
static void settle_sampled(struct stats_queue *queue, const struct model_qp *qp,
			   enum ev_queue which)
{
	const struct sampled_queue sampled = model_qp_sampled(qp, which);

	if (!sampled.posted && !sampled.completed)
		return;
	queue->sampled = true;
	queue->estimated =
		sampled.posted == EV_ACCURACY_ESTIMATE || sampled.completed == EV_ACCURACY_ESTIMATE;
	queue->posts_known = sampled.posted;
	queue->completions_known = sampled.completed;
	queue->bytes_known = false;
	queue->delivered = queue->counts.completed;
}

struct traffic stats_qp_traffic(const struct stats_qp *entry)
{
	const struct stats_stretch *stretch = entry->stretch;
	const struct model_qp *qp = entry->qp;
	struct traffic traffic = {
		.sends = { stretch ? stretch->sends : qp->sends, entry->delivered,
			   entry->delivered_bytes },
		.recvs = { stretch ? stretch->recvs : qp->recvs },
		.latency = stretch ? &stretch->latency : &qp->latency,
		.first = entry->first,
		.last = entry->last,
	};

	traffic.recvs.delivered = traffic.recvs.counts.completed;
	traffic.recvs.delivered_bytes = traffic.recvs.counts.bytes;
	settle_queue(&traffic.sends, qp, EV_QUEUE_SEND);
	settle_queue(&traffic.recvs, qp, EV_QUEUE_RECV);
	if (!stretch) {
		settle_sampled(&traffic.sends, qp, EV_QUEUE_SEND);
		settle_sampled(&traffic.recvs, qp, EV_QUEUE_RECV);
	}
	if (entry->unsized_recvs &&
	    entry->unsized_recvs == stats_qp_opcode(entry, OPCODE_RECV).completed)
		traffic.recvs.bytes_known = false;
	return traffic;
}

static void add_queue(struct stats_queue *sum, const struct stats_queue *queue)
{
	sum->counts.posted += queue->counts.posted;
	sum->counts.completed += queue->counts.completed;
	sum->counts.errors += queue->counts.errors;
	sum->counts.flushed += queue->counts.flushed;
	sum->counts.bytes += queue->counts.bytes;
	sum->delivered += queue->delivered;
	sum->delivered_bytes += queue->delivered_bytes;
	sum->counts.max_depth = MAX(sum->counts.max_depth, queue->counts.max_depth);
	sum->posts_known |= queue->posts_known;
	sum->bytes_known |= queue->bytes_known;
	sum->completions_known |= queue->completions_known;
	sum->errors_known |= queue->errors_known;
	sum->sampled |= queue->sampled;
	sum->estimated |= queue->estimated;
}

static int add_traffic(struct traffic *sum, struct histogram *latency,
		       const struct traffic *traffic)
{
	add_queue(&sum->sends, &traffic->sends);
	add_queue(&sum->recvs, &traffic->recvs);
	if (traffic->first && (!sum->first || traffic->first < sum->first))
		sum->first = traffic->first;
	sum->last = MAX(sum->last, traffic->last);
	return histogram_merge(latency, traffic->latency);
}

static void sum_qps(struct stats *stats, const struct model *model)
{
	size_t count, kept = 0;
	const struct model_qp *const *qps = model_qps(model, &count);

	for (size_t i = 0; i < count; i++) {
		struct stats_qp *entry = stats_obtain_qp(stats, qps[i]);
		struct stats_process *owner =
			entry ? stats_obtain_process(stats, qps[i]->process) : NULL;
		struct traffic traffic;

		if (!owner)
			continue;
		traffic = stats_qp_traffic(entry);
		owner->qps++;
		if (add_traffic(&owner->traffic, &owner->own_latency, &traffic))
			stats->out_of_memory = true;
	}
	array_for_each(&stats->qps, entry)
		if (*entry)
			stats->qps.items[kept++] = *entry;
	stats->qps.count = kept;
}

static void sum_processes(struct stats *stats, const struct model *model)
{
	size_t count, kept = 0;
	const struct model_process *const *processes = model_processes(model, &count);

	for (size_t i = 0; i < count && !filter_by_qp(stats->filter); i++)
		stats_obtain_process(stats, processes[i]);
	stats->total.latency = &stats->total_latency;
	array_for_each(&stats->processes, slot) {
		struct stats_process *entry = *slot;

		if (!entry)
			continue;
		stats->processes.items[kept++] = entry;
		entry->traffic.latency = &entry->own_latency;
		if (add_traffic(&stats->total, &stats->total_latency, &entry->traffic))
			stats->out_of_memory = true;
		stats->registration.count += entry->registration.count;
		stats->registration.failed += entry->registration.failed;
		stats->registration.bytes += entry->registration.bytes;
		stats->registration.total_ns += entry->registration.total_ns;
	}
	stats->processes.count = kept;
}

static int compare_timed(const void *left, const void *right)
{
	const struct stats_timed *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->durations.sum != b->durations.sum)
		return a->durations.sum < b->durations.sum ? 1 : -1;
	return strcmp(a->name, b->name);
}

int stats_finish(struct stats *stats, const struct model *model, struct error *error)
{
	stats_start(stats);
	for (int slot = 0; slot < OPCODE_SLOTS; slot++)
		stats_end_run(stats, &stats->opcodes[slot], 0);
	sum_qps(stats, model);
	sum_processes(stats, model);
	if (stats->calls.count)
		qsort(stats->calls.items, stats->calls.count, sizeof(void *), compare_timed);
	if (stats->stages.count)
		qsort(stats->stages.items, stats->stages.count, sizeof(void *), compare_timed);
	ports_sort(&stats->ports);
	stats->out_of_memory |= stats->waits.out_of_memory;
	return stats->out_of_memory ? error_set(error, "out of memory") : 0;
}

bool traffic_rate(const struct traffic *traffic, uint64_t amount, uint64_t *rate)
{
	double exact;

	if (traffic->last <= traffic->first)
		return false;
	exact = (double)amount * NS_PER_S / ((double)(traffic->last - traffic->first)) + 0.5;
	*rate = (uint64_t)MIN(exact, 0x1p63);
	return true;
}

uint64_t stats_size_percentile(const struct histogram *sizes, double percent)
{
	uint64_t size = histogram_percentile(sizes, percent);
	int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(size | 1 << HISTOGRAM_BITS);

	return size == sizes->max ? size : MAX(size >> shift << shift, sizes->min);
}
