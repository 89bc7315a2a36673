/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the rules about rdma_cm share. */
#pragma once

#include "analyze/rules/rule.h"

/* The failures of one kind that a process had with one address and port. */
struct cm_series {
	const struct cm_failure *last;
	int64_t began;
	uint64_t count;
};

/* An event's status is a negated errno value, or anything in a damaged trace. */
static inline int32_t cm_failure_errno(const struct cm_failure *failure)
{
	return failure->ret				 ?:
		       failure->info.status == INT32_MIN ? INT32_MAX :
							   -failure->info.status;
}

static inline bool cm_failure_is_event(const struct cm_failure *failure, uint8_t event)
{
	return (failure->type == EV_CM_EVENT || failure->type == EV_STATE_CM_ID) &&
	       failure->info.event_type == event;
}

/* Calls `judge` for each series of the failures that `fits`. */
void cm_for_each_series(struct diagnosis *d, const struct model *model,
			bool (*fits)(const struct cm_failure *failure),
			void (*judge)(struct diagnosis *d, const struct model *model,
				      const struct cm_series *series));

/*
 * Begins the finding of a failure to connect. It is an error unless the process got over it, and
 * says how it did, and how often it tried. Returns the severity.
 */
enum severity cm_finding(struct diagnosis *d, const struct model *model,
			 const struct cm_series *series, const char *summary);

/* Says who listened at the address that `client` called, or near it. Returns who listened there. */
const struct traced_cm_id *cm_say_listeners(struct diagnosis *d, const struct model *model,
					    const struct traced_cm_id *client, int64_t time);

/* Says what became of the request at the server, and returns whether the trace shows that. */
bool cm_say_server(struct diagnosis *d, const struct traced_cm_id *client, int64_t time);

/* Says with which parameters it called rdma_connect(). */
void cm_say_request(struct diagnosis *d, const struct ev_cm_id *client);
