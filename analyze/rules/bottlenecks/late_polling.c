// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * late-polling: completions lie in a CQ while the process sleeps, and that holds up its traffic.
 * Time in which it computes or waits for a CPU is not counted, as no earlier poll would save that.
 * analyze/stats/time_waits.c finds the waits.
 */
#include "analyze/rules/bottlenecks/kinds.h"

#define LEAST_WAITS 3

/* What the busiest of its adapters' ports needed for its sends, however it had polled. */
static int64_t time_on_wire(const struct timed_process *subject, const struct qp *qp)
{
	double bytes = 0;

	array_for_each(&subject->process->qps, other)
		if ((*other)->device == qp->device && qp_port(*other) == qp_port(qp))
			bytes += (double)(*other)->pub.sends.bytes;
	return wire_time(adapter_gbits(qp), bytes);
}

static void measure(struct bottleneck_search *search, const struct timed_process *subject)
{
	const struct late_polls *late = &subject->use->late;
	struct measured_cost c = { *subject, .cost = MIN(late->sum.lay, late->asleep) };

	/* With less sleep, the little that is left of the waits may be an error of measurement. */
	if (late->sum.count < LEAST_WAITS || late->asleep < late->sum.lay / 10 ||
	    late->asleep < (late->sum.lay - subject->use->descheduled) / 4)
		return;
	c.qp = subject_qp(subject, late->qp);
	if (c.qp && !filter_by_time(search->stats->filter))
		c.cost = MIN(c.cost, time_use_run(subject->use) - time_on_wire(subject, c.qp));
	candidate_add(search, c, late->longest);
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct late_polls *late = &c->subject.use->late;

	b->upper_bound = b->asleep = true;
	b->summary = phrase("sleeping between polls cost %s", phrase_cost(b).text);
	bottleneck_say(b, phrase("%s%" PRIu64 " polls found completions after a wait of %s on "
				 "average, and %" PRIu64 " found none.",
				 late->from_counts ? "By its counts, about " : "", late->sum.count,
				 phrase_span((int64_t)(late->sum.length / late->sum.count)).text,
				 late->empty_polls));
	bottleneck_say(
		b, phrase("Only time in which it neither ran nor waited for a CPU is counted."));
	bottleneck_say(b,
		       phrase("A completion shows only when it is polled, so the device's own time "
			      "cannot be told from this wait. Latencies include both."));
	bottleneck_place_qp(b, c);
	b->advice = phrase("Poll without sleeping while requests are outstanding, or sleep on a "
			   "completion channel (ibv_req_notify_cq and ibv_get_cq_event). A "
			   "sleep that is meant to set the pace can stay.");
}

const struct bottleneck_kind late_polling_kind = { "late-polling", 15, measure,
						   .describe = describe };
