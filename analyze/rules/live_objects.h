/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Notes of each process's live MRs, QPs, CQs and AHs: who made them, and how they were used. */
#pragma once

#include "analyze/model/carrier.h"

enum live_kind {
	LIVE_MR,
	LIVE_QP,
	LIVE_CQ,
	LIVE_AH,
	LIVE_KINDS
};

/* One caller's making of one kind of object. */
struct maker {
	uint64_t caller;
	uint64_t made;
	int64_t first_time, last_time;
};

struct live_object {
	enum live_kind kind;
	bool late; /* the process had connected a QP by then */
	bool amid_work; /* it had made progress since the maker's last object */
	bool unmapped;
	const struct device *device;
	struct maker *maker; /* NULL if it was made before the recording */
	int64_t time;
	uint64_t number; /* an MR's or CQ's serial number, a QP's number, an AH's address */
};

/* An MR or AH. */
struct live_detail {
	struct live_object object;
	struct map_key contents; /* the same for two MRs of one range, or AHs of one address */

	/* Of an MR. Only a late one's uses are followed, its peers' too. */
	struct ev_mr mr;
	uint64_t place; /* among what its maker has made, from 1 */
	uint64_t uses;
	uint64_t made_at_last_use; /* by its maker */
	uint32_t receives; /* outstanding in it */
};

struct live_sample {
	int64_t time;
	uint64_t live;
};

/* How many objects of a kind were live, at every `stride`th change. */
struct live_history {
	uint64_t live, changes, stride;
	ARRAY(struct live_sample) samples;
};

struct live_objects {
	struct map objects; /* by kind and serial number */
	struct map makers;
	struct map keys; /* the late MRs again */
	struct live_history history[LIVE_KINDS];
	const struct device *closed; /* one of its contexts, since the last object was made */
};

/* The hook for each event that makes, lists or destroys such an object, or closes a device. */
void live_objects_take(const struct hook_args *on);

/* A digest keeps the making of every live object, but neither their uses nor most that have gone.
 */
carry_function live_objects_carry;

const struct live_objects *live_objects_of(const struct process *process);

/* All 0 for a QP or CQ. */
const struct live_detail *live_detail_of(const struct live_object *object);

/* Not quite exact in a long history. */
uint64_t live_count_at(const struct live_history *history, int64_t time);
