// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * far-device: a process is bound to CPUs of one NUMA node, and sends through a device of another.
 * What that costs depends on the machine, so it is measured against like processes that are bound
 * near their devices. Where there is none, nothing is said.
 */
#include "analyze/rules/bottlenecks/kinds.h"

#define LEAST_SENDS 100
/* Medians that differ by less do so by chance. */
#define LEAST_SLOWER_PERCENT 115

enum {
	FAR_LATENCY,
	NEAR_LATENCY,
	NEAR_PROCESSES
};

enum distance {
	DISTANCE_UNKNOWN,
	DISTANCE_NEAR,
	DISTANCE_FAR
};

struct sender {
	enum distance distance;
	const struct qp *busiest;
	struct map_key likeness;
	int64_t latency;
};

/* The near ones among like processes. */
struct near_group {
	int64_t count;
	int64_t slowest;
};

static enum distance distance_to(const struct time_use *use, const struct qp *qp)
{
	int node = time_use_node(use, qp->pub.device->name);

	if (node < 0)
		return DISTANCE_UNKNOWN;
	if (!(use->cpu_nodes >> node & 1))
		return DISTANCE_FAR;
	return use->cpu_nodes == 1ULL << node ? DISTANCE_NEAR : DISTANCE_UNKNOWN;
}

static uint64_t magnitude(uint64_t value)
{
	return 64 - __builtin_clzll(value | 1);
}

/* Like processes run one program, with sends of about one size and depth, on ports of one rate. */
static struct sender sender_of(const struct timed_process *subject, const struct traffic *traffic)
{
	const struct model_counts *sends = &traffic->sends.counts;
	double bytes[DISTANCE_FAR + 1] = {}, all = 0;
	struct sender sender = {};

	if (!subject->use || !subject->use->cpu_nodes || traffic->latency->count < LEAST_SENDS ||
	    !sends->completed)
		return sender;
	array_for_each(&subject->process->qps, qp) {
		if (!(*qp)->pub.sends.bytes)
			continue;
		bytes[distance_to(subject->use, *qp)] += (double)(*qp)->pub.sends.bytes;
		all += (double)(*qp)->pub.sends.bytes;
		if (!sender.busiest || (*qp)->pub.sends.bytes > sender.busiest->pub.sends.bytes)
			sender.busiest = *qp;
	}
	if (!sender.busiest || bytes[distance_to(subject->use, sender.busiest)] < 0.9 * all)
		return sender;
	sender.distance = distance_to(subject->use, sender.busiest);
	sender.latency = (int64_t)MIN(histogram_percentile(traffic->latency, 50), INT64_MAX >> 8);
	sender.likeness = MAP_KEY(
		map_hash_text(subject->process->pub.comm),
		(uint64_t)histogram_bucket(sends->bytes / sends->completed) >> 2 << 32 |
			magnitude(sends->max_depth) << 16 | port_gbits(qp_port(sender.busiest)));
	return sender;
}

static void add_far(struct bottleneck_search *search, const struct timed_process *subject,
		    const struct sender *far, const struct near_group *near)
{
	if (near && near->slowest && far->latency * 100 >= near->slowest * LEAST_SLOWER_PERCENT)
		candidate_add(search,
			      (struct measured_cost){
				      *subject, far->busiest,
				      (int64_t)((double)subject->use->sending *
						(1 - (double)near->slowest / (double)far->latency)),
				      .figures = { far->latency, near->slowest, near->count } },
			      0);
}

static void survey(struct bottleneck_search *search)
{
	struct map groups = {};

	for (enum distance pass = DISTANCE_NEAR; pass <= DISTANCE_FAR; pass++) {
		array_for_each(&search->stats->processes, entry) {
			struct timed_process subject = subject_of(search->stats, (*entry)->process);
			struct sender sender = sender_of(&subject, &(*entry)->traffic);
			struct near_group *near;

			if (sender.distance != pass)
				continue;
			if (pass == DISTANCE_FAR) {
				add_far(search, &subject, &sender,
					map_get(&groups, sender.likeness));
			} else if ((near = map_obtain(&groups, sender.likeness, sizeof(*near)))) {
				near->count++;
				near->slowest = MAX(near->slowest, sender.latency);
			} else {
				search->failed = true;
			}
		}
	}
	map_clear(&groups, free);
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct time_use *use = c->subject.use;
	int node = time_use_node(use, b->device->name);
	bool one = __builtin_popcountll(use->cpu_nodes) == 1;

	b->upper_bound = true;
	b->summary = phrase("running far from its device cost %s", phrase_cost(b).text);
	bottleneck_say(b,
		       phrase("%.64s is attached to NUMA node %d, and the process may run only on "
			      "%s.",
			      b->device->name, node,
			      one ? phrase("node %d", __builtin_ctzll(use->cpu_nodes)).text :
				    "other nodes"));
	bottleneck_say(b, phrase("Its median send took %s, against at most %s in %" PRId64
				 " like process%s bound near %s.",
				 phrase_span(c->figures[FAR_LATENCY]).text,
				 phrase_span(c->figures[NEAR_LATENCY]).text,
				 c->figures[NEAR_PROCESSES],
				 c->figures[NEAR_PROCESSES] > 1 ? "es" : "",
				 c->figures[NEAR_PROCESSES] > 1 ? "their devices" : "its device"));
	bottleneck_say(b,
		       phrase("Those times include the wait for a poll, and the trace cannot show "
			      "that distance is the only difference."));
	bottleneck_place_qp(b, c);
	b->advice = phrase("Bind it and its memory to node %d, as with numactl --cpunodebind=%d "
			   "--membind=%d, or give it a device of its own node.",
			   node, node, node);
}

const struct bottleneck_kind far_device_kind = { "far-device", 10, .survey = survey,
						 .describe = describe };
