/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a pass does besides when some of its inputs are digests. A digest's events go through the
 * model like any others. The replay stands between the model and its observer, and afterwards adds
 * what the digests' sections hold. With no digest among the inputs it does nothing.
 */
#pragma once

#include "analyze/digest/flow_index.h"
#include "analyze/digest/origins.h"
#include "analyze/stats/stats.h"

/* Zeroed memory, with the first three members set, is ready for use. */
struct replay {
	struct reader *reader;
	struct stats *stats; /* the observer's, or NULL if it is another's */
	struct model_observer observer;

	bool gathers_flows; /* they are of use only beside a process that is thinned */
	struct flows flows; /* of the processes that are not thinned */
	struct flow_index index;
	ARRAY(struct open_send) open_sends;
};

/* The observer to give the model. */
struct model_observer replay_observer(struct replay *replay);

/* Before model_finish(): adds notes and most figures, and fills in `origins`. Returns 0 or -1. */
int replay_restore(struct replay *replay, struct model *model, struct digest_origins *origins,
		   struct error *error);

/* After it: fills in the `index`, if any process is thinned. Returns 0 or -1. */
int replay_join(struct replay *replay, struct model *model, struct error *error);

/* After that: works out the figures that take both ends of a connection. */
void replay_estimate(struct replay *replay);

void replay_clear(struct replay *replay);

/* Last, so that they can take the memory that replay_clear() has freed. Returns 0 or -1. */
int replay_add_qp_figures(struct replay *replay, struct model *model, struct error *error);
