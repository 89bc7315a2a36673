/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What one process alone shows of its waits and of its clock, in a bounded size. flows.c tells how
 * it is gathered, and flow_index.h joins it to what the peers show.
 */
#pragma once

#include <sys/param.h>

#include "analyze/digest/codec.h"
#include "analyze/stats/waits.h"

/* With fewer, healthy jobs on busy hosts seem to have stragglers. */
#define DEFAULT_SAMPLES 512U
/* Spans in a sample are stored in units of 2^SAMPLE_SHIFT ns. */
#define SAMPLE_SHIFT 8
#define IDLE_WEIGHT 8

/* A flow is a QP's requests of one kind; of datagrams, those to or from one QP. */
enum flow_kind {
	FLOW_SENDS, /* that need a receive */
	FLOW_ONE_SIDED,
	FLOW_RECEIVES,
	FLOW_TICKETS, /* posts of RDMA writes with immediate, which may await a peer's write */
	FLOW_KINDS
};

static inline bool flow_is_outgoing(enum flow_kind kind)
{
	return kind <= FLOW_ONE_SIDED;
}

/* A request of a flow. Of a ticket, the post takes the place of the completion. */
struct flow_sample {
	uint64_t number; /* in its flow */
	int64_t posted; /* 0 if that is not known, as is `completed` */
	int64_t completed;
	int64_t interval; /* since the flow's last request was posted, if outgoing, or completed */
	int64_t idle; /* the process had no event for this long before the completion */
	int64_t calm; /* by then it had not been seen to work for this long */
	uint8_t size_class;
};

static inline double sample_weight(const struct flow_sample *sample)
{
	return (double)MAX(MAX(sample->interval, IDLE_WEIGHT * (double)sample->idle), 1);
}

/* Above 0 and up to 1, and the same at both ends of a connection. */
double sample_chance(const struct qp *qp, uint32_t remote_qp_num, uint64_t number);

/* Zeroed memory, with `most_samples` set, is ready for use. */
struct flows {
	size_t most_samples; /* for each process */
	ARRAY(struct process_flows *) processes; /* by index, with holes */
	ARRAY(struct qp_flows *) qps;
	bool out_of_memory;
};

/* These two follow the model's observer. */
void flows_add_post(struct flows *flows, const struct model_process *process,
		    const struct model_qp *qp, const struct model_request *request);
void flows_add_retired(struct flows *flows, const struct model_retired *retired);

/* Appends nothing for a process with no traffic. Times are counted from its first. */
void flows_save(struct flows *flows, const struct process *process, struct bytes *out);

void flows_clear(struct flows *flows);
