/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Where each process's time went, for the bottlenecks. time_use.c tells how that is found. Times
 * are in ns. A process has one struct of fixed size and with no pointer, and a QP has nothing.
 * Zeroed memory is ready for use. Not thread safe.
 */
#pragma once

#include <sys/param.h>

#include "analyze/model/carrier.h"

/* A shorter stretch was spent on a CPU, and a longer one may not have been. */
#define LONG_STRETCH_NS (50 * (int64_t)NS_PER_US)
/* A stream has sends of this size at most, this soon after each other, and this many queued. */
#define STREAM_BYTES 512
#define STREAM_GAP_NS (10 * (int64_t)NS_PER_US)
#define STREAM_DEPTH 4

#define TOP_CALLERS 4
#define QP_MAKERS 8
#define RECENT_BUFFERS 64
#define PLACED_DEVICES 16

enum time_kind {
	TIME_OTHER,
	TIME_REGISTERING,
	TIME_CONNECTING,
	TIME_POSTING, /* from one send to the next, with no wait between */
	TIME_STREAMING, /* small sends, back to back on one QP */
	TIME_LONE_WAIT, /* for the only request in flight, which followed another such */
	TIME_LONE_TURN, /* from the completion of such a request to the next post */
	TIME_KINDS
};

/* Like requests, and the QP that has most of them if any has. See qp_key(). */
struct request_pattern {
	uint64_t count;
	uint64_t bytes;
	uint64_t qp;
	uint64_t qp_lead;
};

/* The calls that make something. */
struct call_pattern {
	uint64_t made;
	uint64_t remade; /* of those, after something was destroyed */
	uint64_t destroyed;
	int64_t longest;
	struct caller_time {
		uint64_t caller;
		uint64_t count; /* at least */
		int64_t time;
		uint32_t tid;
	} callers[TOP_CALLERS];
};

/* A wait is a long stretch that ends in a poll with a completion. */
struct poll_wait {
	int64_t length;
	int64_t lay; /* the part in which the completion may have been there */
	uint64_t count;
};

struct late_polls {
	struct poll_wait
		sum; /* of the waits that held something up; `lay` allows for empty polls */
	struct poll_wait
		unmatched; /* in a digest: further waits, which messages of unknown age ended */
	int64_t longest;
	int64_t asleep; /* in any wait, at least */
	uint64_t empty_polls; /* meanwhile */
	uint64_t qp; /* of the latest */
	bool from_counts; /* the requests were not recorded */

	/* Only time_use.c and time_waits.c use these. */
	struct poll_wait open, round, round_unmatched;
	uint64_t open_qp, completed_before, last_batch, counted_waits;
	uint64_t empty_seen, empty_before, polled_cqs, most_polled_cqs;
	int64_t round_last, round_time, latest_sleep;
	bool open_is_send, open_is_unmatched, drained, answered;
};

struct time_use {
	/* What each request needs comes first. */
	int64_t last; /* the end of the latest stretch */
	uint64_t last_qp; /* of the latest send */
	uint64_t lone_request; /* the id of the only send in flight, or 0 */
	uint32_t in_flight; /* signalled sends */
	uint8_t pattern; /* enum time_kind: TIME_STREAMING, TIME_LONE_WAIT or TIME_LONE_TURN */
	bool lone_follows;
	int64_t spent[TIME_KINDS]; /* without the waiting for a CPU */
	int64_t sending; /* with a signalled send in flight */
	uint64_t send_completions;
	struct request_pattern stream, lone;
	struct late_polls late;

	int64_t first; /* of its first event */
	int64_t end; /* of its latest, requests apart */
	int64_t descheduled; /* ready, and with no CPU for any of its threads */
	uint64_t empty_polls;
	struct call_pattern regions, connections;
	uint64_t repeated_regions; /* at least so many were for a buffer that had one before */
	uint64_t region_bytes;

	/* Each made the QPs from its serial number to the next one's. */
	struct qp_maker {
		uint64_t caller;
		uint32_t first_qp;
		uint32_t tid;
	} makers[QP_MAKERS];
	uint32_t maker_count;

	uint64_t cpu_nodes; /* 0 if not known */
	uint32_t placed_count;
	struct placed_device {
		uint32_t name_hash;
		uint32_t node;
	} placed[PLACED_DEVICES];

	/* Only time_use.c and time_waits.c use these. */
	int64_t last_call;
	bool awaits_cm;
	uint32_t buffers[RECENT_BUFFERS];
	struct cpu_window {
		struct ev_cpu_time base;
		int64_t begin; /* 0 before the first measurement */
		int64_t first_stretch;
		int64_t long_time[TIME_KINDS];
		int64_t waits;
		/* Of the first stretch's part before `begin`: not asleep, and with no CPU. */
		int64_t busy, lost;
	} window;
};

struct time_uses {
	ARRAY(struct time_use *) all; /* by the process's index, with holes */
	const struct model *model; /* NULL until a process has an event */
	bool out_of_memory;
};

/* NULL if the process has none. */
static ALWAYS_INLINE struct time_use *time_use_of(const struct time_uses *uses,
						  const struct model_process *process)
{
	return likely(process->index < uses->all.count) ? uses->all.items[process->index] : NULL;
}

/* NULL when out of memory. */
struct time_use *time_use_obtain(struct time_uses *uses, const struct model_process *process);
/* Takes through a digest every member that a bottleneck is judged by. */
void time_use_carry(struct carrier *carrier, struct time_use *use);
void time_uses_clear(struct time_uses *uses);

/* From its first event to its last, without the waiting for a CPU. */
static inline int64_t time_use_run(const struct time_use *use)
{
	return MAX(use->end, use->last) - use->first - use->descheduled;
}

/* Tells a process's QPs apart. */
static ALWAYS_INLINE uint64_t qp_key(const struct model_qp *qp)
{
	return (uint64_t)qp->info.qp << 32 | qp->qp_num;
}

/* NULL if it is not known. */
const struct qp_maker *time_use_maker(const struct time_use *use, const struct model_qp *qp);

/* The device's NUMA node; -1 if it is not known. */
int time_use_node(const struct time_use *use, const char *device);

/* The rest follow the model's observer. `process` is NULL for a host's event. */
void time_uses_add_event(struct time_uses *uses, const struct event *event,
			 const struct model_process *process, const struct model_qp *qp);

void time_use_add_long(struct time_use *use, const struct model_process *process,
		       enum time_kind kind, int64_t length);
void time_use_add_wait(struct time_use *use, const struct model_retired *retired, int64_t length);
/* A message came with the completions of sends that ended a wait. */
void time_use_add_message(struct time_use *use, const struct model_retired *retired);

/* Returns the length of the stretch that ends at `time`. */
static ALWAYS_INLINE int64_t time_use_add(struct time_use *use, const struct model_process *process,
					  enum time_kind kind, int64_t time)
{
	int64_t length = time - use->last;

	if (unlikely((uint64_t)length >= LONG_STRETCH_NS))
		time_use_add_long(use, process, kind, length);
	else
		use->spent[kind] += length;
	use->sending += use->in_flight ? length : 0;
	use->last = time;
	return length;
}

/* Boyer and Moore's vote. */
static ALWAYS_INLINE void pattern_add(struct request_pattern *pattern, uint64_t qp, uint32_t bytes)
{
	pattern->count++;
	pattern->bytes += bytes;
	if (likely(qp == pattern->qp))
		pattern->qp_lead++;
	else if (pattern->qp_lead)
		pattern->qp_lead--;
	else
		pattern->qp = qp;
}

static ALWAYS_INLINE void time_uses_add_post(struct time_uses *uses,
					     const struct model_process *process,
					     const struct model_qp *qp,
					     const struct model_request *request)
{
	struct time_use *use = time_use_of(uses, process);
	enum time_kind kind = TIME_OTHER;
	uint64_t key;

	if (unlikely(!use)) {
		use = time_use_obtain(uses, process);
		if (!use)
			return;
		use->first = use->last = request->posted;
	}
	if (request->opcode == EV_NO_OPCODE) {
		time_use_add(use, process, TIME_OTHER, request->posted);
		return;
	}
	key = qp_key(qp);
	use->lone_request = 0;
	if (qp->sends.depth >= STREAM_DEPTH) {
		if (request->length <= STREAM_BYTES && key == use->last_qp &&
		    request->posted - use->last <= STREAM_GAP_NS &&
		    !opcode_is_atomic(request->opcode)) {
			pattern_add(&use->stream, key, request->length);
			kind = TIME_STREAMING;
		} else if (use->late.answered) {
			kind = TIME_POSTING;
		}
	} else if (qp->sends.depth == 1 && use->in_flight) {
		/* Other QPs have work, as with a thread for each, but this one ran dry. */
		use->late.drained |= key == use->late.open_qp;
	} else if (qp->sends.depth == 1) {
		use->lone_request = request->id;
		use->lone_follows = use->pattern == TIME_LONE_TURN &&
				    request->posted - use->last < LONG_STRETCH_NS;
		kind = use->lone_follows ? TIME_LONE_TURN : TIME_OTHER;
	}
	time_use_add(use, process, kind, request->posted);
	use->pattern = kind == TIME_STREAMING ? TIME_STREAMING : TIME_OTHER;
	use->last_qp = key;
	use->in_flight += !!(request->send_flags & IBV_SEND_SIGNALED);
	use->late.answered = true;
}

static ALWAYS_INLINE void time_uses_add_retired(struct time_uses *uses,
						const struct model_retired *retired)
{
	const struct model_process *process = retired->device->process;
	const struct model_request *request = retired->request;
	struct time_use *use = time_use_of(uses, process);
	bool send = retired->queue == EV_QUEUE_SEND;
	enum time_kind kind = TIME_OTHER;

	if (unlikely(!use))
		return;
	if (likely(retired->outcome == MODEL_COMPLETED)) {
		int64_t length = retired->time - use->last;

		if (!send) {
			use->pattern = TIME_OTHER;
			use->last_qp = use->lone_request = 0;
			if (unlikely(!use->late.answered) && use->late.open_is_send &&
			    length < LONG_STRETCH_NS)
				time_use_add_message(use, retired);
		} else if (use->pattern == TIME_STREAMING) {
			kind = length <= STREAM_GAP_NS ? TIME_STREAMING : TIME_OTHER;
		} else if (use->lone_request == request->id && request->id) {
			use->pattern = TIME_LONE_TURN;
			if (use->lone_follows) {
				pattern_add(&use->lone, use->last_qp, request->length);
				kind = TIME_LONE_WAIT;
			}
		}
		if (unlikely(length >= LONG_STRETCH_NS))
			time_use_add_wait(use, retired, length);
		time_use_add(use, process, kind, retired->time);
		use->send_completions += send;
	}
	/* Under a filter by time, its post may not have been counted. */
	if (send && request->send_flags & IBV_SEND_SIGNALED && request->posted >= use->first &&
	    use->in_flight && !--use->in_flight)
		use->late.drained = true;
}
