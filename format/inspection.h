/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What `ibvtrace inspect` has seen of some processes, each between two looks. --save writes these
 * fields by name, so a released name keeps its meaning, and a file that lacks one gives 0.
 *
 * F(TYPE, name) is a field, as in events/definitions.h. E(EVENT, layout, name) has all the fields
 * of that event. A count that is not known is EV_UNKNOWN.
 */
#pragma once

#include <stdlib.h>

#include "format/events/events.h"
#include "util/array.h"

/* It rises only when an older reader would misread a file. */
#define INSPECTION_FORMAT 1

/* What has stood still for less than this is not judged. */
#define INSPECTION_STILL_NS 1000000000ULL

/* What an inspection of a process lacks. */
enum seen_limit {
	SEEN_NO_RIGHT = 1 << 0, /* to read its memory */
	SEEN_PARTIAL = 1 << 1, /* some of its memory was not searched */
	SEEN_NO_QUERY = 1 << 2, /* the kernel did not give some QP's attributes */
	SEEN_NO_QUEUES = 1 << 3, /* some QP's queues could not be read */
};

/* clang-format off */

/*
 * `time_ns` is the last look's, since the epoch, and the first was `span_ns` earlier. Meanwhile
 * the process has `moved` if it has posted or completed anything, or made or destroyed a QP. If it
 * has `polled`, its provider has counted empty polls; most providers count none.
 */
#define SEEN_LAYOUT_process(F, E) \
	F(STRING, host) F(STRING, name) F(U64, time_ns) F(U64, span_ns) F(U32, pid) F(S32, rank) \
	F(U32, world_size) F(U32, limits) F(U8, moved) F(U8, polled) F(U8, has_tracer)

/* Between the looks it left its CPU `switches` times. It is `busy` if it was runnable at both. */
#define SEEN_LAYOUT_thread(F, E) E(THREAD_STATE, thread_state, now) F(U64, switches) F(U8, busy)

#define SEEN_LAYOUT_device(F, E) F(STRING, name) F(STRING, provider)

/*
 * `device` is an index. `state.attr` holds the true state, and never the PSNs, which for a trace
 * are the first ones. `set_state` is the one that the program last set, or IBV_QPS_UNKNOWN.
 *
 * `sends` and `recvs` are outstanding, the latter perhaps in an SRQ. A queue is `still` if it is
 * known to have finished no request between the looks, and to have held at the first what is
 * `oldest` now; an empty receive queue, if it is known to have stayed empty.
 *
 * `oldest` is the oldest signalled send, if one is near the front. It `needs_receive` if it, or one
 * before it, takes a receive at the peer.
 *
 * `error` is the first of the QP's failed completions that wait in a CQ, and `failed` is its send.
 * It has `error_waited` if that CQ was not polled between the looks.
 */
#define SEEN_LAYOUT_qp(F, E) \
	E(STATE_QP, state_qp, state) E(POST_SEND, post_send, oldest) \
	E(COMPLETION, completion, error) E(POST_SEND, post_send, failed) F(U32, device) \
	F(U32, sq_psn) F(U32, rq_psn) F(U32, sends) F(U32, signaled) F(U32, recvs) F(U32, rnr_naks) \
	F(QP_STATE, set_state) F(U8, moved) F(U8, sends_still) F(U8, recvs_still) F(U8, has_oldest) \
	F(U8, has_failed) F(U8, has_wr_ids) F(U8, error_has_wr_id) F(U8, error_waited) \
	F(U8, state_still) F(U8, direct) F(U8, oldest_is_first) F(U8, needs_receive)

/* It is `neglected` if it held completions at the first look, and none has been polled since. */
#define SEEN_LAYOUT_cq(F, E) \
	E(STATE_CQ, cq, state) F(U32, device) F(U32, unpolled) F(U32, unpolled_errors) \
	F(U8, neglected) F(U8, armed) F(U8, overrun) F(U8, counts_polls)

/* Of an MR that only the kernel told of, nothing but the length may be known. */
#define SEEN_LAYOUT_mr(F, E) E(STATE_MR, mr, state) F(U32, device) F(U8, has_keys) F(U8, has_access)

/* clang-format on */

#define SEEN_NESTED(event, layout, name) struct ev_##layout name;

struct seen_thread {
	SEEN_LAYOUT_thread(EV_MEMBER, SEEN_NESTED)
};

struct seen_device {
	SEEN_LAYOUT_device(EV_MEMBER, SEEN_NESTED)
};

struct seen_qp {
	SEEN_LAYOUT_qp(EV_MEMBER, SEEN_NESTED)
};

struct seen_cq {
	SEEN_LAYOUT_cq(EV_MEMBER, SEEN_NESTED)
};

struct seen_mr {
	SEEN_LAYOUT_mr(EV_MEMBER, SEEN_NESTED)
};

struct seen_process {
	ARRAY(struct seen_thread) threads;
	ARRAY(struct seen_device) devices;
	ARRAY(struct seen_qp) qps;
	ARRAY(struct seen_cq) cqs;
	ARRAY(struct seen_mr) mrs;
	SEEN_LAYOUT_process(EV_MEMBER, SEEN_NESTED)
};

/* Zeroed memory is an empty one. */
struct inspection {
	ARRAY(struct seen_process) processes;
};

static inline void seen_process_clear(struct seen_process *process)
{
	free(process->threads.items);
	free(process->devices.items);
	free(process->qps.items);
	free(process->cqs.items);
	free(process->mrs.items);
	*process = (struct seen_process){};
}

static inline void inspection_clear(struct inspection *inspection)
{
	array_for_each(&inspection->processes, process)
		seen_process_clear(process);
	free(inspection->processes.items);
	*inspection = (struct inspection){};
}

/* Whether it has sends that will give a completion, and none has finished between the looks. */
static inline bool seen_qp_is_stuck(const struct seen_qp *qp)
{
	return qp->sends_still && qp->signaled && qp->signaled != EV_UNKNOWN;
}

/* Whether a signal or a debugger has stopped all its threads. */
static inline bool seen_is_stopped(const struct seen_process *process)
{
	array_for_each(&process->threads, thread)
		if (strcmp(thread->now.state, "stopped") != 0)
			return false;
	return process->threads.count;
}
