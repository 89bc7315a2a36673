/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The state of queues as a digest's events hold it: made by one model, and taken by another. */
#pragma once

#include "analyze/model/state.h"

/* These leave `unlisted` to the caller. `now` is the event's time. */
struct ev_qp_checkpoint checkpoint_of_qp(const struct qp *qp, int64_t now);
struct ev_srq_checkpoint checkpoint_of_shared(const struct shared_queue *shared, int64_t now);
/* It leaves the queue, the place and the AH to the caller. */
struct ev_held_request checkpoint_of_request(const struct model_request *request, int64_t now);

/* Takes an event of class DIGEST. Returns the QP that it is about, or NULL. */
struct qp *checkpoints_take(struct device *device, const struct event *event);
