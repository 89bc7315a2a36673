// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * connection-setup: the time inside the calls that make, connect and destroy QPs, CQs and AHs, and
 * that spent waiting for rdma_cm's answers.
 */
#include "analyze/rules/bottlenecks/kinds.h"

#define LEAST_QPS 16
/* A run that is nearly all set-up is not worth a word if it is over at once. */
#define LEAST_ONCE_NS (100 * (int64_t)NS_PER_MS)
#define LEAST_CHURN_NS (2 * (int64_t)NS_PER_MS)

static bool churns(const struct call_pattern *connections)
{
	return connections->remade >= MAX(connections->made / 2, LEAST_QPS);
}

static void measure(struct bottleneck_search *search, const struct timed_process *subject)
{
	const struct call_pattern *connections = &subject->use->connections;
	int64_t cost = subject->use->spent[TIME_CONNECTING];

	if (connections->made >= LEAST_QPS &&
	    cost >= (churns(connections) ? LEAST_CHURN_NS : LEAST_ONCE_NS))
		candidate_add(search,
			      (struct measured_cost){ *subject, .cost = cost,
						      .likeness = top_caller(connections)->caller },
			      MIN(connections->longest, cost / 2));
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct call_pattern *connections = &c->subject.use->connections;
	const struct caller_time *top = top_caller(connections);
	uint64_t used = 0, known = 0;

	array_for_each(&c->subject.process->qps, slot) {
		const struct qp *qp = *slot;

		known += model_qp_posts_known(&qp->pub, EV_QUEUE_SEND) && qp->peer;
		used += qp->pub.sends.posted || qp->pub.recvs.completed || !qp->peer ||
			qp->peer->pub.sends.posted;
	}
	b->summary = phrase("making and ending connections took %s", phrase_cost(b).text);
	bottleneck_say(b,
		       phrase("It made %s and destroyed %" PRIu64 ", at %s for each that it made.",
			      phrase_count(connections->made, "QP").text, connections->destroyed,
			      phrase_span((int64_t)(b->cost / connections->made)).text));
	if (known == c->subject.process->qps.count && used < known / 2 &&
	    !c->subject.process->losses.any.end)
		bottleneck_say(b, phrase("Only %" PRIu64 " carried anything.", used));
	bottleneck_place(
		b, c,
		phrase("%" PRIu64 " of them %s made", top->count, top->count == 1 ? "was" : "were"),
		top->caller, top->tid);
	if (churns(connections))
		b->advice = phrase("Keep connections open and reuse them, rather than make one for "
				   "each piece of work.");
	else
		b->advice = phrase("Connect only to the peers that are used, when they are first "
				   "used, or use a transport with one QP for all peers (UD, DC or "
				   "SRD). In a longer run this cost matters less.");
}

const struct bottleneck_kind connection_setup_kind = { "connection-setup", 20, measure,
						       .describe = describe };
