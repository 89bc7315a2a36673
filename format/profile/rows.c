// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "format/profile/rows.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define RETURNS_int true
#define RETURNS_void false
#define DATA(name, result, parameters, arguments) \
	[ROW_DATA(name)] = { "ibv_" #name, RETURNS_##result },
#define NAMED(name, can_fail) [ROW_NAMED(name)] = { "ibv_" #name, can_fail },
#define CONTROL(name) [ROW_CONTROL(name)] = { "ibv_" #name, true },

/* clang-format off */
const struct row_info row_infos[ROW_FIRST_OWN] = {
	DATA_OPS(DATA)
	[ROW_POLL_CQ_READY] = { "ibv_poll_cq", true },
	[ROW_START_POLL_READY] = { "ibv_start_poll", true },

	NAMED_CALLS(NAMED)

	CONTROL(alloc_mw) CONTROL(alloc_null_mr) CONTROL(alloc_parent_domain) CONTROL(alloc_pd)
	CONTROL(attach_mcast) CONTROL(bind_mw) CONTROL(close_xrcd) CONTROL(create_ah)
	CONTROL(create_cq) CONTROL(create_cq_ex) CONTROL(create_qp) CONTROL(create_qp_ex)
	CONTROL(create_srq) CONTROL(create_srq_ex) CONTROL(create_wq) CONTROL(dealloc_mw)
	CONTROL(dealloc_pd) CONTROL(dereg_mr) CONTROL(destroy_ah) CONTROL(destroy_cq)
	CONTROL(destroy_qp) CONTROL(destroy_srq) CONTROL(destroy_wq) CONTROL(detach_mcast)
	CONTROL(get_srq_num) CONTROL(import_mr) CONTROL(import_pd) CONTROL(modify_qp)
	CONTROL(modify_srq) CONTROL(modify_wq) CONTROL(open_qp) CONTROL(open_xrcd)
	CONTROL(query_port) CONTROL(query_qp) CONTROL(query_srq) CONTROL(reg_dm_mr)
	CONTROL(reg_dmabuf_mr) CONTROL(reg_mr) CONTROL(reg_mr_ex) CONTROL(rereg_mr)
	CONTROL(resize_cq)
	[ROW_CONTROL(free_context)] = { "ibv_close_device", false },
	[ROW_CONTROL(query_device_ex)] = { "ibv_query_device", true },
	[ROW_CONTROL(query_rt_values)] = { "ibv_query_rt_values_ex", true },
	[ROW_CONTROL(unimport_mr)] = { "ibv_unimport_mr", false },
	[ROW_CONTROL(unimport_pd)] = { "ibv_unimport_pd", false },
};
/* clang-format on */

#define STAGE_NAME(constant, name) [STAGE_##constant] = #name,
const char *const stage_names[STAGE_END] = { BUILT_IN_STAGES(STAGE_NAME) };

enum stage row_stage(int row)
{
	switch (row) {
	case ROW_DATA(poll_cq):
	case ROW_DATA(start_poll):
		return STAGE_POLL_IDLE;
	case ROW_POLL_CQ_READY:
	case ROW_POLL_BATCH:
		return STAGE_POLL_READY;
	case ROW_DATA(post_send):
	case ROW_WR_BATCH:
		return STAGE_POST_SEND;
	case ROW_DATA(post_recv):
	case ROW_DATA(post_srq_recv):
	case ROW_DATA(post_wq_recv):
		return STAGE_POST_RECV;
	case ROW_COMPLETION_TO_POST:
		return STAGE_COMPLETION_TO_POST;
	case ROW_POST_TO_COMPLETION:
		return STAGE_POST_TO_COMPLETION;
	case ROW_BETWEEN_POLLS:
		return STAGE_BETWEEN_POLLS;
	default:
		return STAGE_NONE;
	}
}

int row_of_call(const char *name)
{
	for (int row = 0; row < ROW_FIRST_OWN; row++) {
		const char *call = row_infos[row].call;

		if (call && (!strcmp(call, name) || !strcmp(call + strlen("ibv_"), name)))
			return row;
	}
	return -1;
}

bool stage_is_chosen(const char *list, const char *name)
{
	if (!list)
		return true;
	while (*(list += strspn(list, ", "))) {
		int length = strcspn(list, ",");
		char pattern[256];

		while (list[length - 1] == ' ')
			length--;
		snprintf(pattern, sizeof(pattern), "%.*s", length, list);
		if (!strcmp(pattern, "all") || !strcmp(pattern, name) || !fnmatch(pattern, name, 0))
			return true;
		list += length;
	}
	return false;
}
