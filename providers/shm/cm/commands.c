// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The IDs of this process, and the commands that librdmacm writes for them. */
#include <stdlib.h>

#include "providers/shm/cm/cm.h"
#include "providers/shm/transport.h"
#include "util/clock.h"

/* Above any that the kernel gives. */
#define FIRST_HANDLE (1U << 30)

struct cm_id_list cm_ids;
static struct map by_handle;

struct cm_id *cm_id_find(uint32_t handle)
{
	return map_get(&by_handle, MAP_KEY(0, handle));
}

static uint32_t unused_handle(void)
{
	static uint32_t turn;
	uint32_t handle;

	do {
		handle = FIRST_HANDLE + turn++ % FIRST_HANDLE;
	} while (cm_id_find(handle));
	return handle;
}

struct cm_id *cm_id_new(const uint32_t *kernel_handle)
{
	uint32_t handle = kernel_handle ? *kernel_handle : unused_handle();
	struct cm_id *id = map_obtain(&by_handle, MAP_KEY(0, handle), sizeof(*id));

	if (!id)
		return NULL;
	*id = (struct cm_id){
		.handle = handle,
		.has_twin = kernel_handle,
		.ours = { .psn = clock_now_ns() & PSN_MASK, .lid = engine_chosen_lid() },
		.socket = -1,
	};
	LIST_INSERT_HEAD(&cm_ids, id, entry);
	return id;
}

static void free_alone(struct cm_id *id)
{
	cm_close_socket(id);
	cm_release_port(id);
	cm_move_events(id, NULL);
	map_remove(&by_handle, MAP_KEY(0, id->handle));
	LIST_REMOVE(id, entry);
	free(id);
}

/* A listener takes with it the requests that the program has not read. */
void cm_id_free(struct cm_id *id)
{
	struct cm_id *other = id->state == CM_LISTENING ? LIST_FIRST(&cm_ids) : NULL, *next;

	for (; other; other = next) {
		next = LIST_NEXT(other, entry);
		if (other->listener == id)
			free_alone(other);
	}
	free_alone(id);
}

/* The sockets, locks and channels are still the parent's, so they must not hear of this. */
void cm_ids_forked(void)
{
	while (!LIST_EMPTY(&cm_ids)) {
		struct cm_id *id = LIST_FIRST(&cm_ids);

		id->holds_port = false;
		if (id->channel)
			id->channel->inherited = true;
		free_alone(id);
	}
}

static int create_id(struct cm_channel *channel, const struct cm_command *command)
{
	const struct rdma_ucm_create_id *create = &command->create_id;
	uint32_t *handle = (void *)(uintptr_t)create->response;
	int ret = channel->kernel >= 0 ? cm_kernel_execute(channel, command) : 0;
	bool datagram = create->ps == RDMA_PS_UDP || create->ps == RDMA_PS_IPOIB;
	struct cm_id *id;

	if (ret)
		return ret;
	if (!datagram && create->ps != RDMA_PS_TCP && create->ps != RDMA_PS_IB)
		return EINVAL;
	id = cm_id_new(channel->kernel >= 0 ? handle : NULL);
	if (!id)
		return ENOMEM;
	id->uid = create->uid;
	id->channel = channel;
	id->port_space = create->ps;
	if (create->ps == RDMA_PS_IB)
		id->qp_type = create->qp_type;
	else
		id->qp_type = datagram ? IBV_QPT_UD : IBV_QPT_RC;
	*handle = id->handle;
	return 0;
}

/* Both destroy and migrate say how many events librdmacm must see acknowledged. */
static int count_events(struct cm_id *id, struct cm_channel *channel,
			const struct cm_command *command)
{
	uint32_t *count = (void *)(uintptr_t)command->response;
	int ret;

	*count = 0;
	ret = id->has_twin ? cm_kernel_execute(channel, command) : 0;
	*count += id->events_reported;
	return ret;
}

static int destroy_id(struct cm_id *id, const struct cm_command *command)
{
	int ret = count_events(id, id->channel, command);

	if (!ret)
		cm_id_free(id);
	return ret;
}

/* It comes on the new channel, and names the old one. */
static int migrate_id(struct cm_id *id, struct cm_channel *to, struct cm_command *command)
{
	struct cm_channel *from = cm_channel_find(command->migrate_id.fd);
	int ret;

	if (!from || (id && id->channel != from))
		return EINVAL;
	command->migrate_id.fd = from->kernel;
	if (!id) {
		ret = to->kernel >= 0 ? cm_kernel_execute(to, command) : ENOENT;
		cm_channel_update(from);
		cm_channel_update(to);
		return ret;
	}
	ret = count_events(id, to, command);
	if (ret)
		return ret;
	cm_move_events(id, to);
	id->channel = to;
	return 0;
}

static union cm_address address_in(const struct __kernel_sockaddr_storage *storage)
{
	union cm_address address;

	memcpy(&address, storage, sizeof(address));
	return address;
}

static int leave_to_kernel(struct cm_id *id, const struct cm_command *command)
{
	int ret = cm_kernel_execute(id->channel, command);

	if (!ret)
		cm_id_free(id);
	return ret;
}

static int bind_id(struct cm_id *id, const struct cm_command *command)
{
	union cm_address address = address_in(&command->bind.addr);
	int ret;

	if (id->state == CM_IDLE && cm_kernel_serves(id, &address))
		return leave_to_kernel(id, command);
	/*
	 * librdmacm binds a spare ID to the wildcard of AF_IB, to learn whether it may use the
	 * commands of Linux 3.11. Those are the only ones that we know. The ID is of no further
	 * use.
	 */
	if (address.any.sa_family == AF_IB && id->state == CM_IDLE && cm_is_wildcard(&address)) {
		id->state = CM_CLOSED;
		return 0;
	}
	ret = cm_bind(id, &address);
	/* If shm0 cannot be opened, the real devices can still have the wildcard. */
	if (ret && id->has_twin && id->state == CM_IDLE && cm_is_wildcard(&address) &&
	    ret != EADDRINUSE && ret != EADDRNOTAVAIL)
		return leave_to_kernel(id, command);
	return ret;
}

static int resolve_address(struct cm_id *id, const struct cm_command *command)
{
	union cm_address source = address_in(&command->resolve_addr.src_addr);
	union cm_address target = address_in(&command->resolve_addr.dst_addr);
	bool has_source = id->state == CM_IDLE && source.any.sa_family && !cm_is_wildcard(&source);

	if (id->state <= CM_BOUND && cm_kernel_serves(id, has_source ? &source : &target))
		return leave_to_kernel(id, command);
	return cm_resolve(id, &source, &target);
}

static int resolve_route(struct cm_id *id)
{
	if (id->state != CM_HAS_ADDRESS)
		return EINVAL;
	id->state = CM_HAS_ROUTE;
	return cm_raise_plain(id, CM_ROUTE_RESOLVED, 0);
}

static int listen_on(struct cm_id *id, const struct cm_command *command)
{
	int ret = cm_listen(id);

	return ret || !id->twin_is_bound ? ret : cm_kernel_execute(id->channel, command);
}

static int set_id_option(struct cm_id *id, uint32_t name, const void *value, size_t size)
{
	bool is_byte = name == RDMA_OPTION_ID_TOS || name == RDMA_OPTION_ID_ACK_TIMEOUT;
	int number;

	if (name > RDMA_OPTION_ID_ACK_TIMEOUT)
		return ENOSYS;
	if (size != (is_byte ? sizeof(uint8_t) : sizeof(int)))
		return EINVAL;
	number = is_byte ? *(const uint8_t *)value : *(const int *)value;
	if (name == RDMA_OPTION_ID_TOS) {
		id->tos = number;
	} else if (name == RDMA_OPTION_ID_ACK_TIMEOUT) {
		if (id->qp_type != IBV_QPT_RC)
			return EINVAL;
		id->timeout = number;
		id->timeout_chosen = true;
	} else {
		bool is_reuse = name == RDMA_OPTION_ID_REUSEADDR, held = id->holds_port;

		if (id->state != CM_IDLE &&
		    (is_reuse ? !number || id->state == CM_LISTENING : id->state != CM_BOUND))
			return EINVAL;
		/* Either one changes what the ID has locked. */
		cm_release_port(id);
		*(is_reuse ? &id->reuse_address : &id->one_family) = number;
		id->one_family_chosen |= !is_reuse;
		if (held)
			cm_hold_port(id);
	}
	return 0;
}

static int set_option(struct cm_id *id, const struct cm_command *command)
{
	const struct rdma_ucm_set_option *option = &command->set_option;
	int ret;

	/* There is only one path, so a given one just saves resolving it. */
	if (option->level == RDMA_OPTION_IB && option->optname == RDMA_OPTION_IB_PATH)
		return option->optlen % sizeof(struct ib_path_rec_data) ? EINVAL :
									  resolve_route(id);
	if (option->level != RDMA_OPTION_ID)
		return ENOSYS;
	ret = set_id_option(id, option->optname, (void *)(uintptr_t)option->optval, option->optlen);
	return ret || !id->has_twin || id->on_device ? ret :
						       cm_kernel_execute(id->channel, command);
}

static int write_event(struct cm_id *id, const struct cm_write_event *command)
{
	struct rdma_ucm_event_resp event = {
		.id = id->handle,
		.event = command->event,
		.status = command->status,
	};

	memcpy(&event.param, &command->argument, sizeof(command->argument));
	return cm_raise(id, &event);
}

/* NULL for a command that we do not know. */
static const uint32_t *handle_in(const struct cm_command *command)
{
#define HANDLE(name, member) \
	case name:           \
		return &command->member.id
	switch (command->header.cmd) {
		HANDLE(RDMA_USER_CM_CMD_DESTROY_ID, destroy_id);
		HANDLE(RDMA_USER_CM_CMD_RESOLVE_ROUTE, resolve_route);
		HANDLE(RDMA_USER_CM_CMD_CONNECT, connect);
		HANDLE(RDMA_USER_CM_CMD_LISTEN, listen);
		HANDLE(RDMA_USER_CM_CMD_ACCEPT, accept);
		HANDLE(RDMA_USER_CM_CMD_REJECT, reject);
		HANDLE(RDMA_USER_CM_CMD_DISCONNECT, disconnect);
		HANDLE(RDMA_USER_CM_CMD_INIT_QP_ATTR, init_qp_attr);
		HANDLE(RDMA_USER_CM_CMD_SET_OPTION, set_option);
		HANDLE(RDMA_USER_CM_CMD_NOTIFY, notify);
		HANDLE(RDMA_USER_CM_CMD_MIGRATE_ID, migrate_id);
		HANDLE(RDMA_USER_CM_CMD_QUERY, query);
		HANDLE(RDMA_USER_CM_CMD_BIND, bind);
		HANDLE(RDMA_USER_CM_CMD_RESOLVE_ADDR, resolve_addr);
		HANDLE(RDMA_USER_CM_CMD_JOIN_MCAST, join_mcast);
		HANDLE(CM_CMD_WRITE_EVENT, write_event);
	default:
		return NULL;
	}
#undef HANDLE
}

static int execute_on(struct cm_id *id, const struct cm_command *command)
{
	switch (command->header.cmd) {
	case RDMA_USER_CM_CMD_DESTROY_ID:
		return destroy_id(id, command);
	case RDMA_USER_CM_CMD_BIND:
		return bind_id(id, command);
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		return resolve_address(id, command);
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		return resolve_route(id);
	case RDMA_USER_CM_CMD_LISTEN:
		return listen_on(id, command);
	case RDMA_USER_CM_CMD_CONNECT:
		return cm_connect(id, &command->connect);
	case RDMA_USER_CM_CMD_ACCEPT:
		return cm_accept(id, &command->accept);
	case RDMA_USER_CM_CMD_REJECT:
		return cm_reject(id, &command->reject);
	case RDMA_USER_CM_CMD_DISCONNECT:
		/* Data may have overtaken the RTU, and the program be done already. */
		if (id->state == CM_REP_SENT)
			cm_receive(id);
		return cm_disconnect(id);
	case RDMA_USER_CM_CMD_NOTIFY:
		return cm_notify(id, command->notify.event);
	case RDMA_USER_CM_CMD_QUERY:
		return cm_query(id, command);
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
		return cm_init_qp_attr(id, command);
	case RDMA_USER_CM_CMD_SET_OPTION:
		return set_option(id, command);
	case CM_CMD_WRITE_EVENT:
		return write_event(id, &command->write_event);
	default:
		return EOPNOTSUPP; /* multicast */
	}
}

int cm_execute(struct cm_channel *channel, struct cm_command *command)
{
	const uint32_t *handle = handle_in(command);
	struct cm_id *id = handle ? cm_id_find(*handle) : NULL;
	int ret;

	if (command->header.cmd == RDMA_USER_CM_CMD_CREATE_ID)
		return create_id(channel, command);
	if (command->header.cmd == RDMA_USER_CM_CMD_GET_EVENT)
		return cm_get_event(channel, command);
	if (command->header.cmd == RDMA_USER_CM_CMD_MIGRATE_ID)
		return migrate_id(id, channel, command);
	if (id)
		return id->channel == channel ? execute_on(id, command) : EINVAL;
	if (channel->kernel < 0)
		return handle ? ENOENT : EOPNOTSUPP;
	ret = cm_kernel_execute(channel, command);
	/* It may have taken unread events away. */
	cm_channel_update(channel);
	return ret;
}
