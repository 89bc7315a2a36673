/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Two QPs of one process that send to each other and share a CQ. Every completion is checked, so a
 * program that runs to its end was not harmed. One thread at a time may use a pair.
 */
#pragma once

#include "tests/mock/rig.h"

struct pair_style {
	bool wr_api; /* ibv_wr_* instead of ibv_post_send */
	bool extended_poll; /* with no wc_flags */
	uint32_t size;
	/* Plays the adapter. NULL on a real device. */
	int (*run)(struct ibv_qp *qp);
};

struct pair {
	const struct rig *rig;
	struct pair_style style;
	struct ibv_cq *cq;
	struct ibv_qp *from;
	struct ibv_qp *to;
	struct ibv_ah *ah; /* EFA has only datagrams */
	uint64_t messages;
};

void pair_open(struct pair *pair, const struct rig *rig, const struct pair_style *style);
void pair_close(struct pair *pair);

/* Posts a receive with wr_id 2n + 1 and a send with 2n, where n counts the messages from 0. */
void pair_post(struct pair *pair);
/* Waits for the next completion. Only `wr_id` and `status` are filled in. */
struct ibv_wc pair_poll(struct pair *pair);
/* One whole message: two posts and two completions. */
void pair_message(struct pair *pair);
