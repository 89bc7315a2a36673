/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the profiler keeps figures for. A row's samples count towards a call, a stage or both, so
 * that a poll is written down once although it shows as ibv_poll_cq and as poll_idle.
 */
#pragma once

#include <stdbool.h>

#include "abi/data_ops.h"
#include "abi/verbs_abi.h"

/* clang-format off */

#define BUILT_IN_STAGES(X) \
	X(POLL_IDLE, poll_idle) X(POLL_READY, poll_ready) X(POST_SEND, post_send) \
	X(POST_RECV, post_recv) X(COMPLETION_TO_POST, completion_to_post) \
	X(POST_TO_COMPLETION, post_to_completion) X(BETWEEN_POLLS, between_polls)

#define STAGE_CONSTANT(constant, name) STAGE_##constant,
enum stage { STAGE_NONE, BUILT_IN_STAGES(STAGE_CONSTANT) STAGE_END };

/* Verbs that do not pass through a provider's op table. X(name, whether it can fail) */
#define NAMED_CALLS(X) \
	X(get_device_list, true) X(free_device_list, false) X(get_device_guid, false) \
	X(open_device, true) X(import_device, true) X(fork_init, true) X(query_gid, true) \
	X(query_pkey, true) X(get_pkey_index, true) X(create_comp_channel, true) \
	X(destroy_comp_channel, true) X(get_cq_event, true) X(ack_cq_events, false) \
	X(get_async_event, true) X(ack_async_event, false) X(init_ah_from_wc, true) \
	X(create_ah_from_wc, true) X(query_ece, true) X(set_ece, true)

#define NAMED_CONSTANT(name, can_fail) NAMED_##name,
enum { NAMED_CALLS(NAMED_CONSTANT) NAMED_COUNT };

/* clang-format on */

/* How many stages and libibprof intervals a process may have. */
#define OWN_ROWS 1024

enum {
	ROW_FIRST_DATA,
	/* ROW_DATA(poll_cq) and ROW_DATA(start_poll) hold the polls that found nothing. */
	ROW_POLL_CQ_READY = ROW_FIRST_DATA + DATA_OP_COUNT,
	ROW_START_POLL_READY,
	ROW_POLL_BATCH, /* all calls from ibv_start_poll to ibv_end_poll */
	ROW_WR_BATCH, /* all calls from ibv_wr_start to ibv_wr_complete */
	ROW_COMPLETION_TO_POST,
	ROW_POST_TO_COMPLETION,
	ROW_BETWEEN_POLLS,
	ROW_FIRST_NAMED,
	ROW_FIRST_CONTROL = ROW_FIRST_NAMED + NAMED_COUNT,
	ROW_FIRST_OWN = ROW_FIRST_CONTROL + VERBS_OP_COUNT,
	ROW_COUNT = ROW_FIRST_OWN + OWN_ROWS
};

#define ROW_DATA(name) (ROW_FIRST_DATA + DATA_OP_##name)
#define ROW_NAMED(name) (ROW_FIRST_NAMED + NAMED_##name)
#define ROW_CONTROL(name) (ROW_FIRST_CONTROL + VERBS_OP(name))

struct row_info {
	const char *call; /* or NULL */
	bool can_fail;
};

extern const struct row_info row_infos[ROW_FIRST_OWN];
extern const char *const stage_names[STAGE_END];

/* The built-in stage that a row counts towards, or STAGE_NONE. */
enum stage row_stage(int row);

/* The first row of a call, named with or without "ibv_"; -1 if there is none. */
int row_of_call(const char *name);

/* Whether a stage is in a list of shell patterns between commas. NULL and "all" take all. */
bool stage_is_chosen(const char *list, const char *name);
