/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One look at the verbs objects of another process, read from its memory. The process is never
 * stopped or written to, its pages are never faulted in, and payload is never kept.
 *
 * A look is plain data. Its objects are numbered as in the events: `context`, `pd`, `cq`, `srq`,
 * `qp` and `mr` count from 1, and stay the same in every look of one `struct target`. A field of
 * an ev_* struct that could not be read is 0, and a count of this file's is LOOK_UNKNOWN.
 */
#pragma once

#include <sys/types.h>

#include "format/events/events.h"
#include "util/array.h"
#include "util/error.h"

#define LOOK_UNKNOWN UINT64_MAX
#define LOOK_OLDEST 4
#define LOOK_ERRORS 8

enum look_provider {
	LOOK_OTHER, /* its queues cannot be read */
	LOOK_SHM,
	LOOK_RXE,
	LOOK_MLX5
};

struct look_device {
	uint32_t context;
	enum look_provider provider;
	char name[EV_STRING_SIZE];
	int cmd_fd; /* the process's descriptor for the kernel's device, or -1 */
};

/*
 * A send or receive queue. A request is `outstanding` until the adapter has finished it, so one
 * whose completion waits in the CQ is not. On mlx5, an unsignaled send is outstanding until a later
 * one completes. Of the outstanding ones, `signaled` will give a completion.
 *
 * `posted` and `finished` are totals modulo 2^32 if `from_start`. Otherwise they are positions that
 * wrap, and only a change in them means anything. A queue that `moved` while it was being read is
 * busy: its `outstanding` is unknown, and it lists no requests.
 */
struct look_queue {
	uint64_t posted, finished, outstanding, signaled;
	bool from_start, moved;
	bool has_wr_ids; /* if not, as under UCX, `wr_id` is the request's index in its queue */
	uint8_t listed; /* how many of the oldest outstanding requests follow the queue */
};

struct look_qp {
	/*
	 * `attr.attr_mask` says which attributes were read. shm0 has all, with the next PSNs, and
	 * `local`. On other devices only the tracer knows any, and never the state or the PSNs.
	 */
	struct ev_state_qp state;
	uint32_t handle; /* the kernel's, for QUERY_QP on the device's `cmd_fd`; or EV_UNKNOWN */
	uint8_t last_set_state; /* by the program; the QP may have failed since */
	bool direct; /* the program drives the rings itself, as UCX does */
	uint64_t rnr_naks, timeouts; /* that the oldest send has had */
	struct look_queue sq, rq; /* with an SRQ, `rq` is unknown */
	struct ev_post_send sends[LOOK_OLDEST];
	struct ev_post_recv recvs[LOOK_OLDEST];
};

struct look_srq {
	struct ev_srq state;
	uint32_t context;
	struct look_queue rq;
	struct ev_post_recv recvs[LOOK_OLDEST];
};

/* An unpolled completion with an error. `request` is the send that failed, if `has_request`. */
struct look_error {
	struct ev_completion completion;
	struct ev_post_send request;
	uint8_t queue; /* EV_QUEUE_SEND or EV_QUEUE_RECV, or UINT8_MAX if that is not known */
	bool has_request, has_wr_id;
};

struct look_cq {
	struct ev_cq state;
	uint64_t polled; /* completions that the program has taken; may wrap */
	uint64_t empty_polls; /* only a change in it means anything */
	uint64_t unpolled, unpolled_errors;
	bool armed, overrun; /* false where that is not known */
	uint8_t listed; /* the oldest errors; a flush gives way to any other error */
	struct look_error errors[LOOK_ERRORS];
};

struct look_mr {
	struct ev_mr state;
	uint32_t context;
	uint32_t handle; /* the kernel's, or EV_UNKNOWN */
	bool has_access; /* `state.access` and `state.iova` were read */
};

struct look {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	bool has_tracer;
	/* Some memory was swapped out, or too large to search, so objects may be missing. */
	bool partial;
	ARRAY(struct look_device) devices;
	ARRAY(struct look_qp) qps;
	ARRAY(struct look_srq) srqs;
	ARRAY(struct look_cq) cqs;
	ARRAY(struct look_mr) mrs;
};

/* A process, and where its objects lie. */
struct target;

/*
 * Finds the objects, which is the slow part; a process may have none. Returns NULL with errno:
 * ESRCH if the process has gone, EACCES or EPERM without the right to read it, or another.
 */
struct target *target_open(pid_t pid, struct error *error);
void target_close(struct target *target);

/*
 * Reads those of the objects that are still alive, in the same order each time. It is cheap, and
 * may be repeated. Returns 0, or -1 with errno as above and an empty `look`.
 */
int target_look(struct target *target, struct look *look, struct error *error);
void look_free(struct look *look);
