// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * small-messages: a process spends its time posting and polling small requests that are queued
 * behind each other on one QP, and so could have gone as one.
 */
#include "analyze/rules/bottlenecks/kinds.h"

#define LEAST_REQUESTS 1000
/* No answer comes back sooner. */
#define ROUND_TRIP_NS 700

/*
 * Unsignalled writes stay in the queue long after they have arrived. So a ping-pong in which each
 * end watches its memory looks like a stream from one end.
 */
static bool may_be_ping_pong(const struct timed_process *subject, const struct qp *qp)
{
	const struct time_use *use = subject->use;

	if (qp->pub.latency.count >= qp->pub.sends.completed / 2 ||
	    use->spent[TIME_STREAMING] / (int64_t)use->stream.count < ROUND_TRIP_NS)
		return false;
	return !qp->peer || subject_one_sided_arrivals(subject) >= use->stream.count / 4;
}

static void measure(struct bottleneck_search *search, const struct timed_process *subject)
{
	const struct request_pattern *stream = &subject->use->stream;
	const struct qp *qp =
		stream->count >= LEAST_REQUESTS ? subject_qp(subject, stream->qp) : NULL;

	if (qp && !may_be_ping_pong(subject, qp))
		candidate_add(search,
			      (struct measured_cost){
				      *subject, qp,
				      subject->use->spent[TIME_STREAMING] -
					      wire_time(adapter_gbits(qp), (double)stream->bytes) },
			      0);
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct request_pattern *stream = &c->subject.use->stream;
	int64_t time = c->subject.use->spent[TIME_STREAMING];

	b->upper_bound = true;
	b->summary = phrase("sending %s at a time cost %s",
			    format_bytes(stream->bytes / stream->count).text, phrase_cost(b).text);
	bottleneck_say(
		b,
		phrase("It posted %" PRIu64 " small requests behind others of the same QP, "
		       "one every %s. That is only %s/s.",
		       stream->count, phrase_span((int64_t)(time / stream->count)).text,
		       format_bytes((uint64_t)MIN((double)stream->bytes * NS_PER_S / (double)time,
						  0x1p62))
			       .text));
	bottleneck_say(b, phrase("That time includes the program's work between the calls, and the "
				 "cost of recording them."));
	bottleneck_place_qp(b, c);
	b->advice =
		phrase("Put neighbouring messages into one request of a few KiB. Where they must "
		       "stay apart, post them as a list, send them inline and signal only some.");
}

const struct bottleneck_kind small_messages_kind = { "small-messages", 15, measure,
						     .describe = describe };
