/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One look at the queues of an mlx5 context.
 *
 * An mlx5 send queue does not show what is finished; only completions do. So a look reads each QP's
 * positions, then the CQs, and then the positions again. If those have not changed, the two fit
 * together, and what lies between a QP's latest completion and its doorbell is outstanding.
 */
#pragma once

#include "abi/remote/providers.h"
#include "inspect/memory/target.h"

struct cq_reading {
	uint64_t address; /* of its ibv_cq, or of what stands for that */
	uint64_t ucx_address; /* of UCX's description, or 0 */
	bool by_verbs; /* libmlx5 made it */
	struct libmlx5_cq queue;
	struct look_cq cq;
	bool busy; /* it was being polled */
	bool understood; /* its QPs have learnt of every unpolled completion */
	bool whole_history; /* and of every one that it has ever had */
};

/* What the CQ says of one queue. */
struct completions_read {
	uint32_t unpolled;
	bool any;
	uint16_t latest; /* the index of its request */
};

struct qp_reading {
	uint64_t address;
	uint64_t slot; /* in libmlx5's table; 0 for a QP of DevX */
	const struct found_object *found; /* for a QP of DevX */
	uint64_t srq;
	bool known; /* whether `queues` and the doorbells were read */
	struct libmlx5_qp queues;
	uint16_t sends_rung, recvs_rung;
	struct cq_reading *send_cq, *recv_cq;
	struct completions_read sends, recvs;
	struct look_qp qp;
};

struct srq_reading {
	struct libmlx5_resource resource;
	bool known;
	struct libmlx5_srq queue;
	struct look_srq srq;
};

struct mlx5_reader {
	struct target *target;
	struct remote *remote;
	uint64_t context;
	ARRAY(struct qp_reading) qps;
	ARRAY(struct srq_reading) srqs;
	ARRAY(struct cq_reading *) cqs;
	struct map cqs_by_address, qps_by_number;
};

/* mlx5_cq.c: reads the entries, and tells each QP of its own. */
void mlx5_look_at_cq(struct mlx5_reader *reader, struct cq_reading *cq);

/* mlx5_qp.c */
bool mlx5_read_doorbells(struct remote *remote, struct qp_reading *qp);
void mlx5_look_at_sends(struct remote *remote, struct qp_reading *qp);
void mlx5_look_at_recvs(struct remote *remote, struct qp_reading *qp);
/* Adds what the QP knows of the request with that index. */
void mlx5_explain_error(struct remote *remote, const struct qp_reading *qp, uint16_t index,
			struct look_error *error);
