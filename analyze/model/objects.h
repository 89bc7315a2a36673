/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The objects that the model shows to statistics, writers and rules, which only read them. Each is
 * valid until model_destroy() or model_prune(). Strings are other people's text, not yet escaped.
 * Times are an event's; 0 is "not seen".
 */
#pragma once

#include "analyze/event.h"
#include "util/histogram.h"

struct model_host {
	const char *name;
	uint32_t index; /* event_source's host_index */
	bool records[EV_TYPES]; /* which events its recording had enabled */
	int64_t clock_offset; /* what was added to its times */
	double clock_drift; /* what was added besides, for each ns since its first event */
	int64_t clock_error; /* how far they may still be from other hosts'; -1 if not known */
	int64_t last_time; /* of its latest event, or the end of its recording if that is known */
};

struct model_process {
	const struct model_host *host;
	const char *host_name; /* as the process sees it, which in a container is not the host's */
	uint32_t index; /* dense, in order of appearance; a reused PID makes a new process */
	uint32_t pid;
	uint32_t pid_ns;
	int32_t rank; /* -1 if it has none */
	uint32_t world_size; /* how many ranks its job has; 0 if not known */
	char comm[EV_STRING_SIZE]; /* empty if not known */
	int64_t first_time;
	int64_t ended;
	int32_t exit_status; /* wait()'s, or -1 if not known */
};

/* A device as one process uses it. */
struct model_device {
	const struct model_process *process;
	const char *name;
	const char *provider;
	bool described; /* `limits` is known */
	struct ev_device limits;
};

struct model_counts {
	uint64_t posted;
	uint64_t completed; /* known to have succeeded, unsignalled ones included */
	uint64_t errors; /* failed completions, flushes included */
	uint64_t flushed;
	uint64_t bytes; /* what the completed ones carried, without a datagram's GRH */
	uint32_t depth; /* posted and not yet retired; 0 for the receives of a QP with an SRQ */
	uint32_t max_depth;
};

/* The members of struct ev_qp_attr that anything reads. */
struct model_qp_attr {
	uint32_t attr_mask;
	uint32_t qkey;
	uint32_t rq_psn;
	uint32_t sq_psn;
	uint32_t dest_qp_num;
	uint32_t qp_access_flags;
	uint16_t pkey_index;
	uint8_t qp_state;
	uint8_t path_mtu;
	uint8_t port_num;
	uint8_t max_rd_atomic;
	uint8_t max_dest_rd_atomic;
	uint8_t min_rnr_timer;
	uint8_t timeout;
	uint8_t retry_cnt;
	uint8_t rnr_retry;
	struct ev_av av;
};

/*
 * A QP for the length of one connection: one that is reset and used again becomes another object.
 * Its description and peer may arrive after its first requests, and are whole after model_finish().
 * A job may have a million, so what few of them need is kept apart, here and in struct qp.
 */
struct model_qp {
	const struct model_qp *peer; /* NULL if it is not connected or the other end is not seen */
	/* As address:port, if rdma_cm connected it; else empty. */
	const char *local_address;
	const char *remote_address;
	int64_t first_time;
	int64_t created; /* 0 if that was before the recording */
	int64_t sampled_at;
	const struct ev_qp_sample *sample; /* the latest; all 0 if there was none */
	struct model_qp_attr attr; /* the sum of its modifications */
	struct ev_local local;
	bool described; /* else `info` and `attr` are 0: the trace holds only its requests */
	bool direct; /* its program drives its queues itself, so any counts come from samples */
	struct ev_qp info; /* type, PD, CQs and granted capacities */

	/* What each request needs stands together, here and at the start of struct qp. */
	const struct model_device *device;
	const struct model_process *process;
	uint32_t index; /* dense, in order of appearance */
	uint32_t qp_num;
	int64_t ended; /* destroyed or reset, or its process ended */
	/* With an SRQ, a receive counts as posted to the QP when it completes there. */
	struct model_counts sends;
	struct model_counts recvs;
	struct histogram latency; /* of signalled sends that succeeded, where it is known */
};

/* What sampling knows of one queue's counts. All is 0 unless the QP is `direct`. */
struct sampled_queue {
	uint8_t posted; /* enum ev_accuracy */
	uint8_t completed;
	bool errors_known;
};

struct sampled_queue model_qp_sampled(const struct model_qp *qp, enum ev_queue queue);

/*
 * Whether `posted` and `bytes`, and `completed`, are known: not if the recording left those events
 * out, or if the QP's requests go past the verbs calls. `errors` has a test of its own.
 */
bool model_qp_posts_known(const struct model_qp *qp, enum ev_queue queue);
bool model_qp_completions_known(const struct model_qp *qp);
bool model_qp_errors_known(const struct model_qp *qp);

/* "RC", "UD", "SRD"...; NULL if not known. */
const char *model_qp_type_name(const struct model_qp *qp);

/* Where a datagram goes. */
struct model_destination {
	uint32_t ah; /* the model's number for it; 0 if the AH is not known */
	uint32_t qp_num;
};

/* In `send_flags`: it was read from its queue. `wr_id` is its index there, and `posted` is rough.
 */
#define REQUEST_SAMPLED 0x80
/* In a receive's `send_flags`: a digest listed it, so no unlisted one is older. */
#define REQUEST_HELD 0x40

/* A work request. A receive has only the members up to `num_sge`. */
struct model_request {
	uint64_t id; /* unique in the model, from 1; 0 if its post was not seen */
	int64_t posted; /* 0 if its post was not seen: then only `wr_id` and `opcode` may be set */
	uint64_t wr_id;
	uint64_t addr;
	uint32_t length;
	uint32_t lkey;
	uint16_t num_sge;
	uint8_t opcode; /* enum ibv_wr_opcode; EV_NO_OPCODE for a receive or if not known */
	uint8_t send_flags; /* with IBV_SEND_SIGNALED also where the QP signals all */
	uint32_t rkey;
	uint64_t remote_addr;
	uint64_t message; /* how many earlier sends of its QP needed a receive */
	struct model_destination destination; /* 0 unless it was posted with an AH */
};

/* A send on its way to a receive. */
struct model_message {
	const struct model_qp *from;
	uint64_t id; /* the send request's */
	int64_t posted;
	uint64_t wr_id;
	uint32_t length;
	uint8_t opcode;
};

enum model_outcome {
	MODEL_COMPLETED, /* by a completion of its own, whose `status` may be an error */
	MODEL_IMPLIED, /* it succeeded, as a later request's completion shows */
	MODEL_RETRACTED, /* its post was refused or aborted; it no longer counts as posted */
	MODEL_ABANDONED, /* outstanding when its queue or the trace ended, or its end was lost */
};

/* The end of a request. Each one that was posted has exactly one. */
struct model_retired {
	const struct model_qp *qp; /* NULL for a receive of an SRQ or WQ that no QP took */
	const struct model_device *device;
	const struct model_request *request;
	enum ev_queue queue;
	enum model_outcome outcome;
	uint8_t status; /* enum ibv_wc_status */
	bool unsized; /* a receive succeeded, and neither its completion nor a send tells `bytes` */
	uint32_t bytes; /* what it carried; 0 unless it succeeded */
	int64_t time;
	int64_t latency; /* from post to completion; -1 unless MODEL_COMPLETED and surely matched */
	const struct model_message *message; /* what a receive met, if that is sure; else NULL */
};
