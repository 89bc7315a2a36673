/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Checks the keys of a failed request against the regions that were registered at the time. */
#pragma once

#include "analyze/model/state.h"

enum flaw {
	FLAW_NONE,
	FLAW_UNTOLD, /* too little is recorded to check */
	FLAW_UNKNOWN_KEY,
	FLAW_RELEASED,
	FLAW_PD,
	FLAW_RANGE,
	FLAW_ACCESS,
	FLAW_QP_ACCESS,
};

/* One use of a key, and what is wrong with it. */
struct key_use {
	const struct suspect *suspect;
	const struct qp *owner; /* the QP through which the memory is reached */
	bool remote;
	uint32_t key;
	uint64_t addr;
	uint32_t length;
	uint32_t access; /* the one flag that it needs, or 0 */
	uint32_t pd;
	int64_t doubt; /* between the request's clock and the owner's */
	int64_t until; /* by the owner's clock, the request had failed by then */

	enum flaw flaw;
	const struct region *region;
};

/* The use of a key that best accounts for the failure. Its `suspect` is NULL if there is none. */
struct key_use key_examine(const struct incident *incident, bool remote);

/*
 * The time, by the peer's clock, after which nothing that it does is the cause: the request had
 * failed, or the peer had seen its QP fail or given it up. `doubt` is that between the two clocks.
 */
int64_t peer_failed_by(const struct incident *incident, const struct qp *peer, int64_t doubt);
