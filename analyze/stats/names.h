/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Short names for what requests and events carry. Each string is constant. */
#pragma once

#include <sys/param.h>

#include <infiniband/verbs.h>

#include "analyze/model/objects.h"

/* Requests are counted by their enum ibv_wr_opcode, or as one of these. */
enum {
	OPCODE_UNKNOWN = EV_WR_ATOMIC_WRITE + 1,
	OPCODE_RECV,
	OPCODE_SLOTS,
};

static inline unsigned int opcode_slot(const struct model_retired *retired)
{
	if (retired->queue != EV_QUEUE_SEND)
		return OPCODE_RECV;
	return retired->request->opcode < OPCODE_UNKNOWN ? retired->request->opcode :
							   OPCODE_UNKNOWN;
}

/* Whether its `posted` time can be trusted: not if its completion was not surely matched. */
static inline bool retired_is_timed(const struct model_retired *retired)
{
	return retired->outcome == MODEL_COMPLETED ? retired->latency >= 0 :
						     retired->request->posted;
}

/* Of a send. It is false if the post was not seen. */
static inline bool retired_is_unsignalled(const struct model_retired *retired)
{
	return retired->request->id && !(retired->request->send_flags & IBV_SEND_SIGNALED);
}

/* Whether its length is known: `bytes` if it succeeded, or else the length that was posted. */
static inline bool retired_is_sized(const struct model_retired *retired)
{
	if (retired->queue != EV_QUEUE_SEND && !retired->status)
		return !retired->unsized;
	return retired->request->id;
}

/* A recorded duration that ended at the event, kept within what is possible. */
static inline int64_t duration_before(const struct event *event, uint64_t ns)
{
	return MIN(ns, (uint64_t)MAX(event->time, 0));
}

/* "RDMA_WRITE", "RECV". */
const char *opcode_name(unsigned int slot);

/* NULL for success; else such as "REM_ACCESS_ERR", or "outstanding" if it never completed. */
const char *retired_status(const struct model_retired *retired);

/* A control call, or an instant that a timeline should show. */
struct happening {
	const char *name;
	const char *failure; /* NULL if there was none */
	int64_t duration; /* -1 for an instant */
	uint64_t length; /* of a memory region, else 0, as are its keys */
	uint32_t lkey;
	uint32_t rkey;
};

/* Returns false for any other event. Not thread safe. */
bool happening_of(const struct event *event, struct happening *happening);
