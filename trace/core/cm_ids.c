// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/cm_ids.h"

#include <string.h>

#include "trace/core/lifecycle.h"
#include "trace/core/pool.h"
#include "trace/core/table.h"
#include "util/text.h"

struct tracked_id {
	struct ev_cm_id state;
	uint64_t uid;
	uint32_t handle;
	int channel; /* its descriptor */
	unsigned int generation; /* in which it was last used; a child does not dump its parent's */
	struct tracked_id *next, *previous;
};

static struct table by_handle, listeners;
static struct tracked_id all = { .next = &all, .previous = &all };

static uintptr_t key_of(uint32_t handle)
{
	return (uintptr_t)handle + TABLE_REMOVED + 1;
}

static void forget(struct tracked_id *id)
{
	table_remove(&by_handle, key_of(id->handle));
	if (id->uid && table_get(&listeners, id->uid) == id)
		table_remove(&listeners, id->uid);
	id->previous->next = id->next;
	id->next->previous = id->previous;
	pool_free(id, sizeof(*id));
}

/* The program may have closed a channel behind librdmacm's back, and left one of this handle. */
static struct tracked_id *add(uint32_t handle)
{
	static uint32_t serial;
	struct tracked_id *id = table_get(&by_handle, key_of(handle));

	if (id)
		forget(id);
	id = pool_alloc(sizeof(*id));
	if (!id)
		return NULL;
	if (!table_put(&by_handle, key_of(handle), id)) {
		pool_free(id, sizeof(*id));
		return NULL;
	}
	id->state.cm_id = ++serial;
	id->handle = handle;
	id->next = &all;
	id->previous = all.previous;
	all.previous = all.previous->next = id;
	return id;
}

/* Returns whether they have changed. */
static bool set_addresses(struct ev_cm_id *id, const struct ucma_command *command)
{
	bool changed = false;

	if (command->local.text[0]) {
		changed |= id->local_port != command->local.port ||
			   strcmp(id->local_addr, command->local.text) != 0;
		text_copy(id->local_addr, sizeof(id->local_addr), command->local.text);
		id->local_port = command->local.port;
	}
	/* The kernel may give a listener a remote address of zeros. */
	if (command->remote.text[0] && (command->verb != UCMA_QUERY || command->remote.port)) {
		changed |= id->remote_port != command->remote.port ||
			   strcmp(id->remote_addr, command->remote.text) != 0;
		text_copy(id->remote_addr, sizeof(id->remote_addr), command->remote.text);
		id->remote_port = command->remote.port;
	}
	return changed;
}

static struct ev_cm_param param_of(const struct ucma_param *param)
{
	return (struct ev_cm_param){
		.qp_num = param->qp_num,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = param->retry_count,
		.rnr_retry_count = param->rnr_retry_count,
		.flow_control = param->flow_control,
		.uses_srq = param->srq,
		.private_data_len = param->private_data_len,
	};
}

/* EV_CM_IDLE where a command leaves the state as it is. */
static const uint8_t state_after[UCMA_VERBS] = {
	[UCMA_LISTEN] = EV_CM_LISTENING,	[UCMA_RESOLVE_ADDR] = EV_CM_RESOLVING,
	[UCMA_RESOLVE_ROUTE] = EV_CM_RESOLVING, [UCMA_CONNECT] = EV_CM_CONNECTING,
	[UCMA_ACCEPT] = EV_CM_ACCEPTING,	[UCMA_ESTABLISH] = EV_CM_CONNECTED,
	[UCMA_REJECT] = EV_CM_REFUSED,		[UCMA_DISCONNECT] = EV_CM_DISCONNECTED,
};

void cm_ids_begin(const struct ucma_command *command, struct ev_cm_id *before)
{
	struct tracked_id *id = table_get(&by_handle, key_of(command->handle));

	if (!id)
		return;
	*before = id->state;
	if (command->verb == UCMA_DESTROY_ID) {
		/* Now, as the kernel may give the handle to another thread before this returns. */
		forget(id);
		return;
	}
	id->generation = lifecycle_generation;
	if (state_after[command->verb] &&
	    (command->verb != UCMA_DISCONNECT || id->state.state == EV_CM_CONNECTED))
		id->state.state = state_after[command->verb];
	if (command->verb == UCMA_BIND || command->verb == UCMA_RESOLVE_ADDR)
		set_addresses(&id->state, command);
	if (command->verb == UCMA_CONNECT || command->verb == UCMA_ACCEPT ||
	    command->verb == UCMA_REJECT)
		id->state.own = param_of(&command->param);
	if (command->verb == UCMA_LISTEN && id->uid)
		table_put(&listeners, id->uid, id);
}

static struct tracked_id *add_request(const struct ucma_command *command)
{
	struct tracked_id *id = add(command->handle);
	const struct tracked_id *listener =
		command->uid ? table_get(&listeners, command->uid) : NULL;

	if (id && listener) {
		id->state.listener = listener->state.cm_id;
		id->state.port_space = listener->state.port_space;
	}
	return id;
}

static void take_event(struct ev_cm_id *id, const struct ucma_command *command)
{
	bool datagram = id->port_space == EV_CM_PS_UDP || id->port_space == EV_CM_PS_IPOIB;

	id->events++;
	id->event_type = command->event;
	id->status = command->status;
	switch (command->event) {
	case EV_CM_EVENT_CONNECT_REQUEST:
		id->state = EV_CM_REQUESTED;
		break;
	case EV_CM_EVENT_CONNECT_RESPONSE:
	case EV_CM_EVENT_ESTABLISHED:
		id->state = EV_CM_CONNECTED;
		break;
	case EV_CM_EVENT_ADDR_ERROR:
	case EV_CM_EVENT_ROUTE_ERROR:
	case EV_CM_EVENT_CONNECT_ERROR:
	case EV_CM_EVENT_UNREACHABLE:
	case EV_CM_EVENT_REJECTED:
		id->state = EV_CM_FAILED;
		break;
	case EV_CM_EVENT_DISCONNECTED:
		id->state = EV_CM_DISCONNECTED;
		return;
	default:
		return;
	}
	/* The server's ESTABLISHED has no parameters, and must not wipe out the request's. */
	if (datagram)
		id->peer.qp_num = command->param.qp_num;
	else if (!id->listener || command->event == EV_CM_EVENT_CONNECT_REQUEST)
		id->peer = param_of(&command->param);
}

/* The low byte of each enum rdma_port_space is unique. */
static struct tracked_id *add_created(const struct ucma_command *command)
{
	struct tracked_id *id = add(command->handle);

	if (id) {
		id->uid = command->uid;
		id->state.port_space = (uint8_t)command->value;
	}
	return id;
}

bool cm_ids_end(int channel, const struct ucma_command *command, bool failed,
		struct ev_cm_id *state)
{
	bool is_event = command->verb == UCMA_GET_EVENT, news = true;
	struct tracked_id *id;

	if (command->verb == UCMA_DESTROY_ID)
		return state->cm_id;
	if (command->verb == UCMA_CREATE_ID && failed)
		return true;
	if (command->verb == UCMA_CREATE_ID)
		id = add_created(command);
	else if (is_event && command->event == EV_CM_EVENT_CONNECT_REQUEST)
		id = add_request(command);
	else
		id = table_get(&by_handle, key_of(command->handle));
	if (!id)
		return false;
	id->generation = lifecycle_generation;
	/* Each command goes to the ID's own channel, and rdma_migrate_id()'s to its new one. */
	if (!failed)
		id->channel = channel;
	if (is_event) {
		take_event(&id->state, command);
	} else if (command->verb == UCMA_QUERY) {
		news = set_addresses(&id->state, command) ||
		       id->state.node_guid != command->node_guid;
		id->state.node_guid = command->node_guid;
	} else if (failed && id->state.events == state->events) {
		/* The event tells what was tried, while the ID stays as it was. */
		struct ev_cm_id tried = id->state;

		id->state = *state;
		tried.state = state->state;
		*state = tried;
		return true;
	}
	*state = id->state;
	return news;
}

void cm_ids_close(int channel, const struct sink *sink)
{
	for (struct tracked_id *id = all.next, *next; id != &all; id = next) {
		next = id->next;
		if (id->channel != channel)
			continue;
		if (sink && id->generation == lifecycle_generation)
			sink->emit(EV_CM_DESTROY_ID, "", &(struct ev_cm_call){ id->state }, 0,
				   NULL);
		forget(id);
	}
}

uint32_t cm_ids_dump(const struct sink *sink, const void *session)
{
	uint32_t count = 0;

	for (const struct tracked_id *id = all.next; id != &all; id = id->next) {
		if (id->generation != lifecycle_generation)
			continue;
		sink->emit(EV_STATE_CM_ID, "", &id->state, 0, session);
		count++;
	}
	return count;
}
