// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Follows the IDs of rdma_cm. Each of their events carries the whole ID, so nothing here depends on
 * having seen the earlier ones. A client and a server are joined by their addresses and ports.
 */
#include <stdio.h>

#include "analyze/model/private.h"
#include "util/text.h"

static struct cm_endpoint endpoint(const char *address, uint16_t port)
{
	struct cm_endpoint result = {};

	if (address[0])
		snprintf(result.text, sizeof(result.text),
			 strchr(address, ':') ? "[%s]:%u" : "%s:%u", address, port);
	return result;
}

struct cm_endpoint cm_local(const struct ev_cm_id *id)
{
	return endpoint(id->local_addr, id->local_port);
}

struct cm_endpoint cm_remote(const struct ev_cm_id *id)
{
	return endpoint(id->remote_addr, id->remote_port);
}

const struct traced_cm_id *cm_id_of(const struct model *model, const struct process *process,
				    uint32_t serial)
{
	return map_get(&model->cm.by_serial, MAP_KEY(process->pub.index, serial));
}

static struct traced_cm_id *obtain(struct device *device, const struct event *event)
{
	struct model *model = device->model;
	struct map_key key = MAP_KEY(device->process->pub.index, event->as.cm_event.cm_id);
	struct traced_cm_id *id = map_get(&model->cm.by_serial, key);

	/* After exec(), a process counts from 1 again. */
	if (id && event->type != EV_CM_CREATE_ID)
		return id;
	id = checked(model, calloc(1, sizeof(*id)));
	if (!id || !model_append(model, &model->cm.ids, id)) {
		free(id);
		return NULL;
	}
	id->process = device->process;
	id->first_time = event->time;
	return model_put(model, &model->cm.by_serial, key, id) ? id : NULL;
}

static void join_ids(struct model *model, struct traced_cm_id *id)
{
	const struct ev_cm_id *info = &id->info;
	uint64_t here, there, role = (uint64_t)info->port_space << 1 | !!info->listener;
	struct traced_cm_id *other;

	if (id->offered || !info->local_port || !info->remote_port || !info->node_guid)
		return;
	id->offered = true;
	here = map_hash_text(cm_local(info).text);
	there = map_hash_text(cm_remote(info).text);
	other = map_remove(&model->cm.unjoined, MAP_KEY(there + (role ^ 1), here));
	if (other) {
		id->peer = other;
		other->peer = id;
	} else {
		model_put(model, &model->cm.unjoined, MAP_KEY(here + role, there), id);
	}
}

static void find_qp(struct traced_cm_id *id)
{
	if (id->qp || id->ended || !id->info.own.qp_num)
		return;
	array_for_each(&id->process->devices, device) {
		struct qp *qp = qp_numbered(*device, id->info.own.qp_num);

		if (qp && !qp->pub.ended && (*device)->pub.limits.node_guid == id->info.node_guid)
			id->qp = qp;
	}
	/* A datagram QP serves many IDs, and some libraries lend one's number to each request. */
	if (!id->qp || id->qp->datagram)
		return;
	qp_set_addresses(id->qp, cm_local(&id->info).text, cm_remote(&id->info).text);
}

/* On iWARP the kernel connects the QPs, so their own attributes do not name each other. */
static void join_qps(const struct traced_cm_id *id)
{
	if (id->qp && id->peer && id->peer->qp && (id->connected || id->peer->connected) &&
	    id->qp->device->pub.limits.transport == IBV_TRANSPORT_IWARP)
		peers_pair(id->qp, id->peer->qp);
}

static void add_failure(struct model *model, struct traced_cm_id *id, const struct event *event,
			int32_t ret)
{
	struct cm_failure *failure = checked(model, array_add(&model->cm.failures));

	id->failed = true;
	if (failure)
		*failure = (struct cm_failure){ id, id->info, event->type, ret, event->time };
}

static bool is_failure(uint8_t event)
{
	return event == EV_CM_EVENT_ADDR_ERROR || event == EV_CM_EVENT_ROUTE_ERROR ||
	       event == EV_CM_EVENT_CONNECT_ERROR || event == EV_CM_EVENT_UNREACHABLE ||
	       event == EV_CM_EVENT_REJECTED;
}

static void take_call(struct traced_cm_id *id, const struct event *event)
{
	int64_t began = call_begin(event, &event->as.cm_connect.call);

	switch (event->type) {
	case EV_CM_RESOLVE_ADDR:
	case EV_CM_RESOLVE_ROUTE:
		id->timeout_ms = event->as.cm_resolve_addr.timeout_ms;
		id->asked = began;
		break;
	case EV_CM_CONNECT:
		id->asked = began;
		break;
	case EV_CM_LISTEN:
		id->backlog = event->as.cm_listen.backlog;
		break;
	case EV_CM_ACCEPT:
		id->accepted = began;
		break;
	case EV_CM_DESTROY_ID:
		id->ended = began;
		break;
	default:
		break;
	}
}

static void take_state(struct model *model, struct traced_cm_id *id, int64_t time)
{
	uint8_t state = id->info.state;

	if (state == EV_CM_LISTENING && !id->listening &&
	    model_append(model, &model->cm.listeners, id))
		id->listening = time;
	if ((state == EV_CM_CONNECTED || state == EV_CM_DISCONNECTED) && !id->connected)
		id->connected = time;
	if (state == EV_CM_REFUSED && !id->refused)
		id->refused = time;
}

/* A dump may list an ID before its QP. */
static void take_dumped_qp(struct device *device, uint32_t qp_num)
{
	struct traced_cm_id *id =
		map_get(&device->model->cm.by_qp, MAP_KEY(device->process->pub.index, qp_num));

	if (id) {
		find_qp(id);
		join_qps(id);
	}
}

void cm_take(struct device *device, const struct event *event)
{
	struct model *model = device->model;
	enum ev_type type = event->type;
	struct traced_cm_id *id;

	if (type == EV_STATE_QP)
		take_dumped_qp(device, event->as.state_qp.qp.qp_num);
	if (ev_infos[type].class != EV_CLASS_CM && type != EV_STATE_CM_ID)
		return;
	id = obtain(device, event);
	if (!id)
		return;
	id->info = event->as.cm_event;
	if (type == EV_CM_EVENT || type == EV_STATE_CM_ID) {
		if (is_failure(id->info.event_type) && (type == EV_CM_EVENT || !id->failed))
			add_failure(model, id, event, 0);
	} else if (type != EV_CM_ADDRESS && event->as.cm_connect.call.ret) {
		add_failure(model, id, event, event->as.cm_connect.call.ret);
	} else if (type != EV_CM_ADDRESS) {
		take_call(id, event);
	}
	take_state(model, id, event->time);
	join_ids(model, id);
	find_qp(id);
	join_qps(id);
	if (type == EV_STATE_CM_ID && !id->qp && id->info.own.qp_num)
		model_put(model, &model->cm.by_qp,
			  MAP_KEY(id->process->pub.index, id->info.own.qp_num), id);
}

void cm_forget(struct cm *cm)
{
	array_for_each(&cm->ids, id)
		free(*id);
	free(cm->ids.items);
	free(cm->listeners.items);
	free(cm->failures.items);
	map_clear(&cm->by_serial, NULL);
	map_clear(&cm->by_qp, NULL);
	map_clear(&cm->unjoined, NULL);
	*cm = (struct cm){};
}
