// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * shallow-queue: a process posts one request, waits for it, and at once posts the next, so that the
 * link is idle for a round trip each time.
 *
 * A latency test does that by design, and so does a program whose next request needs an answer to
 * the last. So nothing is said of a process that gets answers, or may get them unseen.
 */
#include "analyze/rules/bottlenecks/kinds.h"

#define LEAST_REQUESTS 100
/* A wait this short has no room for work of the program's. */
#define BARE_WAIT_NS (5 * (int64_t)NS_PER_US)
/* A smaller read may fetch where to read next, and a smaller write may be a signal. */
#define BULK_BYTES 4096
/* Where the link's rate is not known, a larger request's time may all be that of its bytes. */
#define QUICK_BYTES 8192

static bool may_need_answers(const struct timed_process *subject, const struct qp *qp,
			     uint64_t size)
{
	const struct time_use *use = subject->use;
	uint32_t reads = opcode_bit(IBV_WR_RDMA_READ);
	uint64_t arrivals = subject_one_sided_arrivals(subject);

	array_for_each(&subject->process->qps, other)
		if (*other != qp->peer)
			arrivals += (*other)->pub.recvs.completed;
	if (arrivals >= use->lone.count / 4 ||
	    qp->opcodes_posted & (opcode_bit(IBV_WR_ATOMIC_CMP_AND_SWP) |
				  opcode_bit(IBV_WR_ATOMIC_FETCH_AND_ADD)))
		return true;
	/* A test of the latency of reads asks for no more room than it uses. */
	if (qp->opcodes_posted & reads)
		return size < BULK_BYTES || qp->pub.info.asked.max_send_wr <= 1;
	/* The wait for a write from a peer that is not recorded would come before the next post. */
	return !qp->peer && !qp->messages_sent &&
	       (size < BULK_BYTES || use->spent[TIME_LONE_TURN] > use->spent[TIME_LONE_WAIT] / 4);
}

/* Within a host, a software device's time is the CPU's work, which is no less at another depth. */
static bool has_no_link(const struct qp *qp)
{
	return !strcmp(qp->pub.device->provider, "shm") ||
	       (device_is_software(qp->pub.device) && qp->peer &&
		qp->peer->process->host == qp->process->host);
}

static void measure(struct bottleneck_search *search, const struct timed_process *subject)
{
	const struct time_use *use = subject->use;
	const struct request_pattern *lone = &use->lone;
	int64_t waited = use->spent[TIME_LONE_WAIT], own = use->spent[TIME_LONE_TURN], wire;
	const struct qp *qp = lone->count >= LEAST_REQUESTS ? subject_qp(subject, lone->qp) : NULL;
	uint64_t size = qp ? lone->bytes / lone->count : 0;

	if (!qp || !qp->send_cq || has_no_link(qp) || may_need_answers(subject, qp, size))
		return;
	/* With no empty poll and no sleep on the CQ, it may have been working instead. */
	if (use->empty_polls < lone->count && !qp->send_cq->info.has_channel &&
	    waited / (int64_t)lone->count > BARE_WAIT_NS)
		return;
	/* With a deep queue, the slower of the program and the link would set the pace. */
	wire = wire_time(adapter_gbits(qp), (double)lone->bytes);
	if (!wire && size > QUICK_BYTES)
		return;
	candidate_add(search,
		      (struct measured_cost){ *subject, qp, waited + own - MAX(own, wire),
					      .figures = { wire } },
		      0);
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct time_use *use = c->subject.use;
	uint64_t count = use->lone.count;
	uint32_t room = c->qp->pub.info.cap.max_send_wr;

	b->upper_bound = true;
	b->summary = phrase("waiting for one request at a time cost %s", phrase_cost(b).text);
	bottleneck_say(b, phrase("It posted %" PRIu64
				 " requests of %s on average, each as soon as the "
				 "one before had completed, and waited %s for each.",
				 count, format_bytes(use->lone.bytes / count).text,
				 phrase_span((int64_t)(use->spent[TIME_LONE_WAIT] / count)).text));
	if (c->figures[0])
		bottleneck_say(b, phrase("At the port's %u Gbit/s, their bytes needed %s in all.",
					 adapter_gbits(c->qp), phrase_span(c->figures[0]).text));
	else
		bottleneck_say(b, phrase("The device's own time cannot be told from the wait for a "
					 "poll, so the cost includes it."));
	bottleneck_place_qp(b, c);
	b->advice = phrase("Keep several requests in flight, and post the next before polling. The "
			   "send queue has room for %u%s.",
			   room, room < 8 ? ", so raise max_send_wr too" : "");
}

const struct bottleneck_kind shallow_queue_kind = { "shallow-queue", 30, measure,
						    .describe = describe };
