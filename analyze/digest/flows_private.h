/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What flows.c gathers and flows_save.c writes down. */
#pragma once

#include "analyze/digest/flows.h"

/* The signalled sends of about one size, as their sender sees them complete. */
struct own_path {
	uint8_t size_class;
	uint64_t count;
	uint64_t bytes;
	int64_t sum;
	uint64_t transits[TRANSIT_BUCKETS];
};

struct gathered_flow {
	const struct qp *qp;
	enum flow_kind kind;
	uint32_t remote_qp_num; /* of datagrams, as is `av` if they are outgoing */
	struct ev_av av;
	uint32_t place; /* among its process's, while they are saved */
	uint64_t requests; /* all of them */
	uint64_t count; /* those that are no mere acknowledgements */
	uint64_t long_idles;
	int64_t idle;
	int64_t last;
	int64_t last_arrival;
	ARRAY(struct own_path) paths;
};

struct kept_sample {
	struct flow_sample sample;
	const struct gathered_flow *flow;
	uint64_t id; /* of a send that has yet to complete; else 0 */
	double priority;
};

struct qp_flows {
	struct gathered_flow *of_kind[FLOW_KINDS]; /* those that are not of datagrams */
};

struct process_flows {
	struct rank_time time; /* only what is surely its own */
	int64_t worked; /* when it was last seen to end a long piece of work */
	ARRAY(struct gathered_flow *) all;
	struct map datagram_flows;
	ARRAY(struct kept_sample) samples;
	struct map by_id; /* the places of those with an `id`, plus one */
	double threshold; /* every request of a higher priority is among the samples */
};

/* Keeps no more than the most samples. */
void flows_thin(struct flows *flows, struct process_flows *own);
