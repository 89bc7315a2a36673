// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * buffer-reused: a send's buffer changed before its completion was polled. Many sound programs take
 * the peer's answer as proof that a send has gone, and poll later. So a change that may have come
 * after an answer is only mentioned.
 */
#include <inttypes.h>

#include "analyze/rules/event_facts.h"
#include "analyze/rules/rule.h"

struct changed_buffers {
	uint64_t count;
	/* The first of the gravest. */
	struct ev_buffer_changed event;
	int64_t posted;
	enum severity severity;
};

static const struct changed_buffers no_changes;

/* Whether the peer may have posted something between the two times, by our clock. */
static bool peer_has_posted(const struct qp *qp, int64_t from, int64_t to)
{
	const struct qp *peer = qp->peer;
	int64_t doubt = clock_doubt(qp->process, peer->process);

	if (!peer->first_post)
		return !model_qp_posts_known(&peer->pub, EV_QUEUE_SEND);
	if (doubt < 0)
		return true;
	return peer->first_post - doubt <= to &&
	       (queue_depth(&peer->sq) || peer->last_success + doubt >= from);
}

static bool is_receive_buffer(const struct qp *qp, const struct ev_buffer_changed *e)
{
	const struct fifo *receives = &qp_receives(qp)->requests;

	for (uint32_t i = 0; i < receives->count; i++) {
		const struct model_request *receive = request_at(receives, i);

		if (receive->addr < e->addr + e->length &&
		    e->addr < receive->addr + receive->length)
			return true;
	}
	return false;
}

static enum severity weigh(const struct qp *qp, const struct ev_buffer_changed *e, int64_t posted)
{
	if (e->answered || is_receive_buffer(qp, e) ||
	    (qp->peer && peer_has_posted(qp, posted, posted + (int64_t)e->seen_ns)))
		return SEVERITY_INFO;
	return e->signalled ? SEVERITY_ERROR : SEVERITY_WARNING;
}

static void on_change(const struct hook_args *on)
{
	const struct ev_buffer_changed *e = &on->event->as.buffer_changed;
	const struct qp *qp = qp_numbered(device_of_event(on->model, on->event), e->qp_num);
	struct changed_buffers *changes = qp ? note_write(on, qp, &no_changes) : NULL;
	int64_t posted = event_time_before(on->event, e->age_ns);
	enum severity severity;

	if (!changes)
		return;
	severity = weigh(qp, e, posted);
	if (!changes->count++ || severity < changes->severity)
		*changes = (struct changed_buffers){ changes->count, *e, posted, severity };
}

static void tell(struct diagnosis *d, const struct qp *qp, const struct changed_buffers *changes)
{
	const struct ev_buffer_changed *e = &changes->event;
	const struct model_request request = { .wr_id = e->wr_id, .opcode = e->opcode };

	finding_of_qp(d, changes->severity, qp, changes->posted,
		      "%s: the buffer changed before its send completed",
		      phrase_request(&request).text);
	finding_say(d, "Its %u bytes at 0x%" PRIx64 " were different %s after the post, when %s.",
		    e->length, e->addr, phrase_span((int64_t)e->seen_ns).text,
		    e->reposted	 ? "the same buffer was posted again" :
		    e->signalled ? "its completion was polled" :
				   "a later request's completion was polled");
	if (changes->count > 1)
		finding_say(d, "At least %" PRIu64 " buffers of this QP changed so.",
			    changes->count);
	if (changes->severity == SEVERITY_INFO) {
		finding_say(d, "The peer may have answered by then, which would show that the data "
			       "had gone.");
		finding_advise(d, "Nothing needs doing if the buffer is written only after the "
				  "peer's answer to this very request.");
		return;
	}
	finding_say(d, "A device may read the buffer at any time until then, so the peer may get "
		       "the later bytes.");
	if (!e->signalled)
		finding_doubt(d, "the request is unsignalled, and the program may have learnt in "
				 "another way that it had arrived");
	else if (!qp->peer && !e->reposted)
		finding_doubt(d, "the peer is not in the trace, and may have written there itself");
	finding_blame_qp(d, qp);
	finding_advise(d, "Give each outstanding send a buffer of its own, and reuse it only after "
			  "its completion; or send small messages with IBV_SEND_INLINE.");
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, qp)
		if (note_read(*qp, &no_changes)->count)
			tell(d, *qp, note_read(*qp, &no_changes));
}

const struct rule buffer_reused_rule = {
	.name = "buffer-reused",
	.about_memory = true,
	.hooks = { [ON_EVENT + EV_BUFFER_CHANGED] = on_change },
	.survey = survey,
};
