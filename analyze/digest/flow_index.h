/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The saved flows of all processes, each joined to the peer's flow that feeds or drains it. They
 * stay as they were saved, and are decoded one at a time. Zeroed memory is an empty index.
 */
#pragma once

#include "analyze/digest/flows.h"

struct saved_flows {
	const struct process *process;
	struct time_origin origin;
	double threshold; /* a request of a higher priority is sure to be among the samples */
	struct bytes_cursor time;
	uint32_t first; /* its flows in the index */
	uint32_t count;
	uint32_t size;
	uint8_t data[];
};

struct flow_entry {
	struct qp *qp;
	uint32_t at; /* in its process's `data` */
	uint32_t partner; /* its place in the index, plus one; 0 if there is none */
};

struct flow_index {
	ARRAY(struct saved_flows *) processes; /* by index, with holes */
	ARRAY(struct flow_entry) entries;
	bool out_of_memory;
};

struct flow {
	const struct saved_flows *owner;
	struct qp *qp;
	enum flow_kind kind;
	bool numbered;
	uint32_t remote_qp_num;
	struct ev_av av;
	uint64_t count;
	uint64_t acknowledgements; /* further datagrams */
	int64_t idle;
	uint64_t long_idles;
	struct bytes_cursor paths;
	struct bytes_cursor samples;

	/* After flow_next_sample(). */
	struct flow_sample sample;
	uint64_t distance;
};

/* Copies what flows_save() wrote. */
void flow_index_add(struct flow_index *index, const struct process *process,
		    struct bytes_cursor saved, struct time_origin origin);
/*
 * Once all are added and the model has joined its QPs. It also gives each QP the count of the
 * unreliable messages that thinned processes addressed to it.
 */
void flow_index_join(struct flow_index *index);
void flow_index_clear(struct flow_index *index);

struct flow flow_at(const struct flow_index *index, size_t place);
/* Returns false, with `partner` zeroed, if it has none. */
bool flow_partner(const struct flow_index *index, size_t place, struct flow *partner);

/* Steps to the sample of the next higher number. Returns false after the last. */
bool flow_next_sample(struct flow *flow);

/* How likely its current sample was to be kept. */
static inline double flow_chance(const struct flow *flow)
{
	double weight = sample_weight(&flow->sample);

	return weight < flow->owner->threshold ? weight / flow->owner->threshold : 1;
}

/* How many messages the one stands for that is the current sample of both its ends. */
static inline double flows_message_weight(const struct flow *sender, const struct flow *receiver)
{
	return 1 / MIN(flow_chance(sender), flow_chance(receiver));
}

/* Whether the nth request of the one is the nth of the other. */
bool flows_in_step(const struct flow *one, const struct flow *other);

/* Calls `visit` for each message of a reliable connection that both ends have sampled. */
typedef void message_visitor(void *data, const struct flow *sender, const struct flow *receiver);
void flow_index_messages(const struct flow_index *index, message_visitor *visit, void *data);

/* Fills in what the process alone shows of its time. */
void flows_load_time(const struct saved_flows *saved, struct rank_time *time);
