// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/ports.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "trace/core/control.h"
#include "trace/core/hook.h"
#include "trace/core/record.h"

/* Each costs a system call. */
#define RELISTED_GIDS 32U

bool ports_query(const struct tracked_context *context, uint8_t port, struct ev_port *result)
{
	/* The provider fills in its own struct, which may have grown since our header's. */
	struct {
		struct ibv_port_attr attr;
		char newer[128];
	} answer = {};
	const struct ibv_port_attr *attr = &answer.attr;

	if (!port || context->real.query_port(context->object.verbs, port, &answer.attr))
		return false;
	*result = (struct ev_port){
		.max_msg_sz = attr->max_msg_sz,
		.gid_tbl_len = attr->gid_tbl_len,
		.lid = attr->lid,
		.sm_lid = attr->sm_lid,
		.port = port,
		.lmc = attr->lmc,
		.state = attr->state,
		.link_layer = attr->link_layer,
		.max_mtu = attr->max_mtu,
		.active_mtu = attr->active_mtu,
		.active_width = attr->active_width,
		.active_speed = attr->active_speed,
	};
	return true;
}

static void own_calls(bool begin)
{
	if (interceptor && interceptor->own_calls)
		interceptor->own_calls(begin);
}

bool ports_query_gid(const struct tracked_context *context, uint8_t port, uint32_t index,
		     struct ev_gid *result)
{
	struct ibv_gid_entry entry = {};
	int ret;

	/* On an older kernel, libibverbs asks for the port too, through our wrapper. */
	own_calls(true);
	ret = hook_library.query_gid(context->object.verbs, port, index, &entry, 0, sizeof(entry));
	own_calls(false);
	if (ret || !entry.gid.global.interface_id)
		return false;
	*result = (struct ev_gid){ .index = index, .port = port, .gid_type = entry.gid_type + 1 };
	memcpy(result->gid.raw, entry.gid.raw, sizeof(result->gid.raw));
	return true;
}

/* An address that was taken away may have come back at another index. */
static void list_gids_again(const struct tracked_context *context, const struct ev_port *port)
{
	struct ev_gid gid;

	for (uint32_t index = 0; index < MIN(port->gid_tbl_len, RELISTED_GIDS); index++)
		if (ports_query_gid(context, port->port, index, &gid))
			record_fault(context->object.device, EV_GID, &gid);
}

static struct ev_local query_local_end(struct tracked_context *context,
				       const struct ev_qp_attr *attr, bool may_record)
{
	uint8_t number = attr->av.ah_port_num ?: attr->port_num;
	struct ev_local local = {};
	struct ev_port port;
	struct ev_gid gid;

	if (!context || context->closed || !ports_query(context, number, &port))
		return local;
	local.lid = port.lid;
	local.active_mtu = port.active_mtu;
	local.link_layer = port.link_layer;
	local.port_state = port.state;
	if (attr->av.is_global && ports_query_gid(context, number, attr->av.sgid_index, &gid)) {
		local.sgid = gid.gid;
		local.gid_type = gid.gid_type;
	} else if (attr->av.is_global && may_record) {
		list_gids_again(context, &port);
	}
	return local;
}

/* The queries may read and write files, inside a call of the program's that cannot be cancelled. */
struct ev_local ports_local_end(struct tracked_context *context, const struct ev_qp_attr *attr)
{
	struct ev_local local;
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	local = query_local_end(context, attr, true);
	pthread_setcancelstate(cancel_state, NULL);
	return local;
}

struct ev_local ports_local_end_locked(struct tracked_context *context,
				       const struct ev_qp_attr *attr)
{
	return query_local_end(context, attr, false);
}
