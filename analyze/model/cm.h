/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The IDs of rdma_cm, and what went wrong with them. A time of 0 is "not seen". */
#pragma once

#include "analyze/event.h"
#include "util/array.h"
#include "util/map.h"

struct device;
struct model;
struct process;
struct qp;

struct traced_cm_id {
	struct ev_cm_id info; /* as of its latest event */
	struct process *process;
	struct qp *qp; /* may be NULL, as may `peer` */
	struct traced_cm_id *peer; /* the other end of its connection request */
	int64_t first_time;
	int64_t listening; /* since when; `first_time` if that was before the recording */
	int64_t asked; /* its latest resolve or connect */
	int64_t accepted;
	int64_t refused;
	int64_t connected;
	int64_t ended; /* by rdma_destroy_id() */
	uint32_t backlog;
	uint32_t timeout_ms; /* of its latest resolve */
	bool failed;
	bool offered; /* to its peer, in `unjoined` */
};

/* A failed call, or a CM event that tells of a failure. */
struct cm_failure {
	const struct traced_cm_id *id;
	struct ev_cm_id info; /* at that time */
	enum ev_type type; /* EV_STATE_CM_ID for an event from before the recording */
	int32_t ret; /* of a call */
	int64_t time;
};

struct cm {
	ARRAY(struct traced_cm_id *) ids;
	ARRAY(struct traced_cm_id *) listeners;
	ARRAY(struct cm_failure) failures;
	struct map by_serial; /* with the process's index */
	struct map by_qp; /* those of a state dump whose QP was yet to come */
	struct map unjoined;
};

/* NULL if nothing is known of it. */
const struct traced_cm_id *cm_id_of(const struct model *model, const struct process *process,
				    uint32_t serial);

/* 192.0.2.1:7471 or [fe80::1]:7471; empty if the address is. */
struct cm_endpoint {
	char text[EV_STRING_SIZE + 8];
};

struct cm_endpoint cm_local(const struct ev_cm_id *id);
struct cm_endpoint cm_remote(const struct ev_cm_id *id);

/* For the model. */
void cm_take(struct device *device, const struct event *event);
void cm_forget(struct cm *cm);
