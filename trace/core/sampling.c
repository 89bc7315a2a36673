// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A program that writes the adapter's queues itself makes no call that could be wrapped. But all
 * that it tells the adapter, and all that it is told, lies in its memory for a while. So the
 * monitor looks there: first at the CQs (sampling_cq.c), then at the doorbell records, and then at
 * the new requests (sampling_sends.c). It only reads, in a way that cannot fault
 * (abi/mlx5/rings.h).
 *
 * The monitor may share a CPU with the thread that posts, as it does in a rank that is bound to a
 * core. So its time is rationed twice. Looks are spaced by what the last one cost. Reading every
 * entry is paid from a credit that builds up slowly, and without credit only a few are read.
 */
#include <errno.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "trace/core/lifecycle.h"
#include "trace/core/monitor.h"
#include "trace/core/sampling_private.h"
#include "util/clock.h"

#define SHORTEST_GAP (2 * NS_PER_MS)
#define LONGEST_GAP (500 * NS_PER_MS)
/* What it costs to wake the monitor, which it cannot measure. */
#define WAKE_NS (15 * NS_PER_US)
/* Looks take one part in so many of the time, and so does the credit. */
#define LOOK_SHARE 200
#define CREDIT_SHARE 600
#define MOST_CREDIT ((int64_t)(10 * NS_PER_MS))

static int64_t credit = MOST_CREDIT;
static uint64_t credited_at;
static uint32_t qp_count;

static bool is_wanted(const struct direct *direct)
{
	return direct->object && !direct->object->dying && context_is_live(direct->context) &&
	       direct->object->device->provider->wants & WANT_SAMPLES;
}

static bool is_connected(const struct direct *qp)
{
	return direct_qp(qp)->state.attr.qp_state >= IBV_QPS_RTR;
}

static void begin_cqs(const struct ring_look *look, const struct direct *qp, bool history)
{
	struct direct *cqs[] = { sampled_cq(qp, EV_QUEUE_SEND), sampled_cq(qp, EV_QUEUE_RECV) };

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		if (cqs[i] && !cqs[i]->cq.sampling.following)
			sampling_begin_cq(look, cqs[i], history);
}

static struct ring_look begin_look(bool last)
{
	return (struct ring_look){ getpid(), clock_now_ns(), last, last };
}

void sampling_follow(struct tracked_qp *tracked)
{
	struct direct *qp = direct_of(&tracked->object);
	struct ring_look look;

	if (qp && tracked->state.attr.qp_state == IBV_QPS_RESET)
		qp->qp.sampling = (struct qp_sampling){};
	if (!qp || qp->qp.sampling.active || !is_wanted(qp) || !is_connected(qp))
		return;
	look = begin_look(false);
	begin_cqs(&look, qp, false);
	sampling_begin_qp(&look, qp, tracked->state.attr.qp_state == IBV_QPS_RTR);
	qp->qp.sampling.sends.completions_known |= !qp->qp.sampling.sends.rung;
	if (!qp_count++)
		monitor_wake();
}

/* A program may take a CQ's ring after its QP's. */
static bool has_new_cq(const struct direct *qp)
{
	const struct direct *send = sampled_cq(qp, EV_QUEUE_SEND);
	const struct direct *recv = sampled_cq(qp, EV_QUEUE_RECV);

	return (send && !send->cq.sampling.following) || (recv && !recv->cq.sampling.following);
}

/* A CQ's history is read once all of its QPs are ready for it. */
static void begin_late(const struct ring_look *look)
{
	bool begun = false;

	qp_count = 0;
	direct_for_each(qp, DIRECT_QP) {
		if (!is_wanted(qp) || !is_connected(qp))
			continue;
		qp_count += !qp->qp.sampling.sample.by_verbs;
		begun |= !qp->qp.sampling.active || has_new_cq(qp);
		if (!qp->qp.sampling.active)
			sampling_begin_qp(look, qp, false);
	}
	if (!begun)
		return;
	direct_for_each(qp, DIRECT_QP)
		if (is_wanted(qp) && qp->qp.sampling.active)
			begin_cqs(look, qp, true);
	direct_for_each(qp, DIRECT_QP) {
		const struct direct *cq = is_wanted(qp) ? sampled_cq(qp, EV_QUEUE_SEND) : NULL;

		if (cq && qp->qp.sampling.sends.moved_at == look->now)
			qp->qp.sampling.sends.skips_when_rung = cq->cq.sampling.skips;
	}
}

static void take_srq_doorbell(struct direct *srq, const uint8_t *record)
{
	struct srq_progress *progress = &((struct tracked_resource *)srq->object)->srq_progress;
	uint16_t rung = mlx5_decode_doorbell(record), recvs = rung - srq->srq.rung;

	if (progress->counts.recvs != srq->counted.recvs)
		return;
	/* Nothing would show this counter going all the way round. */
	progress->common.epoch = 0;
	if (srq->srq.active) {
		srq->counted.recvs += recvs;
		progress->counts.recvs += recvs;
	}
	srq->srq.active = true;
	srq->srq.rung = rung;
}

/* Doorbell records are read many at a time, since a process may have thousands. */
struct doorbell_batch {
	unsigned int count;
	struct direct *owners[MLX5_PEEK_MAX];
	uint64_t addresses[MLX5_PEEK_MAX];
};

static void read_batch(const struct ring_look *look, struct doorbell_batch *batch)
{
	uint8_t records[MLX5_PEEK_MAX][2 * MLX5_DOORBELL_SIZE];

	for (unsigned int i = 0; i < batch->count; i++) {
		unsigned int end =
			i + mlx5_peek_each(look->pid, batch->addresses + i, batch->count - i,
					   records + i, sizeof(*records));

		for (; i < end; i++)
			if (batch->owners[i]->kind == DIRECT_QP)
				sampling_take_doorbells(look, batch->owners[i], records[i]);
			else
				take_srq_doorbell(batch->owners[i], records[i]);
		if (i < batch->count && batch->owners[i]->kind == DIRECT_QP)
			sampling_lose_qp(batch->owners[i]);
		else if (i < batch->count)
			batch->owners[i]->doorbell = 0;
	}
	batch->count = 0;
}

static void add_to_batch(const struct ring_look *look, struct doorbell_batch *batch,
			 struct direct *owner)
{
	if (!is_wanted(owner) || !owner->doorbell ||
	    (owner->kind == DIRECT_QP && (!owner->qp.sampling.active || owner->qp.sampling.lost)))
		return;
	batch->owners[batch->count] = owner;
	batch->addresses[batch->count++] = owner->doorbell;
	if (batch->count == MLX5_PEEK_MAX)
		read_batch(look, batch);
}

static int64_t cpu_time(void)
{
	struct timespec time = {};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * (int64_t)NS_PER_S + time.tv_nsec;
}

/* Pays for the time since `*since`. */
static void pay(int64_t *since)
{
	int64_t now = cpu_time();

	credit -= now - *since;
	*since = now;
}

/* Returns the CPU time that it has taken and not paid for. */
static int64_t look_at_all(struct ring_look *look)
{
	struct doorbell_batch batch;
	int64_t start = cpu_time(), credit_before = credit, since = start;

	begin_late(look);
	direct_for_each(cq, DIRECT_CQ) {
		uint32_t position = cq->cq.sampling.position;

		look->thorough = look->last || credit > 0;
		if (is_wanted(cq) && cq_is_followed(cq))
			sampling_read_cq(look, cq);
		if (look->thorough && cq->cq.sampling.position != position)
			pay(&since);
	}
	batch.count = 0;
	direct_for_each(qp, DIRECT_QP)
		add_to_batch(look, &batch, qp);
	direct_for_each(srq, DIRECT_SRQ)
		add_to_batch(look, &batch, srq);
	read_batch(look, &batch);
	direct_for_each(qp, DIRECT_QP) {
		if (!is_wanted(qp) || !qp->qp.sampling.active)
			continue;
		if ((look->last || credit > 0 || qp->qp.sampling.failing) &&
		    sampling_has_sends(qp) && sampling_sends_are_due(look, qp)) {
			since = cpu_time();
			sampling_read_sends(look, qp);
			pay(&since);
		}
		sampling_settle(look, qp);
		/* Many programs abort at their first failure, long before the next round. */
		if (qp->qp.sampling.failing)
			sampling_write(qp->object);
		qp->qp.sampling.failing = false;
	}
	return cpu_time() - start - (credit_before - credit);
}

uint64_t sampling_look(void)
{
	struct ring_look look;
	uint64_t gap;

	if (!direct_lists[DIRECT_QP])
		return qp_count = 0;
	look = begin_look(false);
	credit = MIN(credit + (int64_t)((look.now - credited_at) / CREDIT_SHARE), MOST_CREDIT);
	credited_at = look.now;
	gap = (look_at_all(&look) + WAKE_NS) * LOOK_SHARE;
	return qp_count ? MIN(MAX(gap, SHORTEST_GAP), LONGEST_GAP) : 0;
}

void sampling_look_thoroughly(void)
{
	int64_t saved = credit;
	struct ring_look look;

	if (!direct_lists[DIRECT_QP])
		return;
	look = begin_look(true);
	look_at_all(&look);
	credit = saved;
}

void sampling_interrupt(void)
{
	qp_count = 0;
	direct_for_each(qp, DIRECT_QP)
		qp->qp.sampling.active = false;
	direct_for_each(cq, DIRECT_CQ)
		cq->cq.sampling.following = false;
	direct_for_each(srq, DIRECT_SRQ)
		srq->srq.active = false;
}

void sampling_write(const struct tracked_object *object)
{
	const struct direct *qp = object->kind == OBJECT_QP ? direct_of(object) : NULL;
	struct ev_qp_sample sample;

	if (!qp || !qp->qp.sampling.active)
		return;
	sample = qp->qp.sampling.sample;
	if (qp->qp.sampling.sends.unread_blocks && sample.sends_accuracy == EV_ACCURACY_EXACT)
		sample.sends_accuracy = EV_ACCURACY_ESTIMATE;
	device_sink(object->device)->emit(EV_QP_SAMPLE, object->device->name, &sample, 0, NULL);
}

static void last_look_at(struct direct *qp)
{
	struct direct *cqs[] = { sampled_cq(qp, EV_QUEUE_SEND), sampled_cq(qp, EV_QUEUE_RECV) };
	struct ring_look look = begin_look(true);
	struct doorbell_batch batch;

	for (size_t i = 0; i < ARRAY_SIZE(cqs); i++)
		if (cq_is_followed(cqs[i]) && !cqs[i]->object->dying)
			sampling_read_cq(&look, cqs[i]);
	batch.count = 0;
	add_to_batch(&look, &batch, qp);
	read_batch(&look, &batch);
	if (sampling_has_sends(qp))
		sampling_read_sends(&look, qp);
	sampling_settle(&look, qp);
	sampling_write(qp->object);
}

static void last_look_at_qps_of(const struct tracked_object *object)
{
	struct direct *qp = object->kind == OBJECT_QP ? direct_of(object) : NULL;

	if (qp && is_wanted(qp) && qp->qp.sampling.active)
		last_look_at(qp);
	for (qp = object->kind == OBJECT_CONTEXT ? direct_lists[DIRECT_QP] : NULL; qp;
	     qp = qp->next)
		if (&qp->context->object == object && is_wanted(qp) && qp->qp.sampling.active)
			last_look_at(qp);
}

void sampling_last_look(const struct tracked_object *object)
{
	int saved = errno;

	if (!object || !(device_wants(object->device) & WANT_SAMPLES))
		return;
	if ((object->kind == OBJECT_CONTEXT || direct_of(object)) && lifecycle_join_tracer()) {
		core_lock();
		last_look_at_qps_of(object);
		core_unlock();
	}
	sampling_expect_tidying();
	errno = saved;
}

uint32_t sampling_qp_count(void)
{
	return qp_count;
}
