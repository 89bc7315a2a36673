/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Traffic that stops with no error, and what a QP was left with at its end. */
#pragma once

#include "analyze/rules/rule.h"

/* A wait of this length is taken for one that would not have ended. */
#define LONG_WAIT_NS ((int64_t)NS_PER_S)

/* The messages that waited at a QP when it, or the trace, ended. */
struct unreceived {
	uint32_t messages; /* posted by others, with no completion here */
	uint32_t longest; /* of those, in bytes */
	struct model_message oldest;
	struct model_message newest;
};

void stalls_attach(struct model *model);

/* Never NULL. */
const struct unreceived *qp_unreceived(const struct qp *qp);

/* When its program moved it to ERR, or else qp_last_seen(). */
int64_t qp_working_until(const struct qp *qp);

/* Whether the trace holds every message of `from`, and every receive and completion of `to`. */
bool messages_are_known(const struct qp *from, const struct qp *to);

/* The oldest signalled send, if it was left outstanding for long and nothing failed; or NULL. */
const struct model_request *qp_stuck_send(const struct qp *qp);

/* Whether the peer had no receive left for that send or a message before it. */
bool qp_lacks_receive(const struct qp *qp);

/* How many of its messages the peer never got, though it then waited for long. */
uint64_t qp_undelivered(const struct qp *qp);

/* Either of the two, for want of something other than a receive. */
bool qp_is_stalled(const struct qp *qp);

/* Adds that to the latest finding. */
void say_stall(struct diagnosis *d, const struct qp *qp);

/* Adds why the QP had no receive: its SRQ ran dry, a reset discarded them, or it posted too few. */
void say_receives(struct diagnosis *d, const struct qp *qp);

/* How many receives were discarded by the reset that began this connection, if none came since. */
uint32_t receives_discarded(const struct qp *qp);
