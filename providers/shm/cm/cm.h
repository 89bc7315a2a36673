/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * rdma_cm for shm0. librdmacm opens /dev/infiniband/rdma_cm for each event channel, and writes
 * commands to it. These files answer the commands in the kernel's place, so the library itself is
 * the stock one.
 *
 *	imports.c	takes over librdmacm's open(), write() and close()
 *	channel.c	a channel's descriptor and its queue of events
 *	commands.c	decodes a command, and keeps the IDs
 *	kernel.c	shares the commands with the kernel, where there is a real device too
 *	address.c	local addresses and ports
 *	connection.c	the handshake between two IDs
 *	query.c		an ID's addresses, path and QP attributes
 *	thread.c	hears from peers while the program is busy
 *
 * cm_lock() covers all of it. The engine's lock is never taken under it but to start the engine.
 * Unless it says otherwise, a function that returns int gives 0 or an error number.
 */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/queue.h>

#include <rdma/rdma_user_cm.h>

#include "providers/shm/ops.h"
#include "util/map.h"

/* The kernel's numbers. rdma_cma.h has them too, but clashes with the kernel's header. */
enum cm_event_type {
	CM_ADDR_RESOLVED = 0,
	CM_ADDR_ERROR = 1,
	CM_ROUTE_RESOLVED = 2,
	CM_CONNECT_REQUEST = 4,
	CM_CONNECT_RESPONSE = 5,
	CM_UNREACHABLE = 7,
	CM_REJECTED = 8,
	CM_ESTABLISHED = 9,
	CM_DISCONNECTED = 10,
	CM_TIMEWAIT_EXIT = 15,
};

/* The states from REQ_SENT on are those of the InfiniBand CM. */
enum cm_state {
	CM_IDLE,
	CM_BOUND,
	CM_HAS_ADDRESS,
	CM_HAS_ROUTE,
	CM_LISTENING,
	CM_AWAITING_REQ, /* a listener has taken the socket, and nothing has come on it yet */
	CM_REQ_SENT,
	CM_REQ_RECEIVED,
	CM_REP_SENT,
	CM_REP_RECEIVED,
	CM_CONNECTED,
	CM_DREQ_SENT,
	CM_DREQ_RECEIVED,
	CM_TIMEWAIT,
	CM_CLOSED,
};

/* The Q_Key of every UD QP that rdma_cm sets up. */
#define CM_QKEY 0x01234567
/* As a power of two of 4.096 us. A QP's timeout is twice that, unless the program chooses. */
#define CM_PACKET_LIFETIME 16

#define CM_MAX_REQUEST_DATA 180

union cm_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* What one end tells the other of itself. */
struct cm_end {
	uint32_t qp_num, psn;
	uint16_t lid;
	uint8_t responder_resources, initiator_depth, retry_count, rnr_retry_count, timeout;
	uint8_t flow_control, srq;
	struct rdma_ucm_ece ece;
};

struct cm_event {
	TAILQ_ENTRY(cm_event) entry;
	struct cm_id *owner; /* of a request, the listener */
	struct rdma_ucm_event_resp response;
};

struct cm_channel {
	int fd; /* the program's; readable while there is an event */
	int bell; /* the other end of `fd` */
	int kernel; /* the kernel's channel, or -1 */
	unsigned int references;
	bool inherited; /* by fork() */
	TAILQ_HEAD(, cm_event) events;
};

struct cm_id {
	LIST_ENTRY(cm_id) entry;
	uint32_t handle;
	uint64_t uid; /* librdmacm's name for it; 0 for a request that is not yet accepted */
	struct cm_channel *channel; /* NULL while it has a `listener` */
	struct cm_id *listener; /* until the program has read the request */
	uint32_t events_reported;
	enum cm_state state;
	uint16_t port_space;
	uint8_t qp_type;
	bool has_twin; /* the kernel has an ID of the same handle: see kernel.c */
	bool twin_is_bound;
	bool on_device, passive, holds_port;

	bool reuse_address, one_family, one_family_chosen, timeout_chosen;
	uint8_t tos, timeout;

	union cm_address source, destination;
	struct cm_end ours, theirs;
	uint8_t request_data[CM_MAX_REQUEST_DATA], tries; /* while a request is delivered */
	int socket; /* or -1 */
	uint64_t deadline; /* or 0 */
};

/* RDMA_USER_CM_CMD_WRITE_CM_EVENT, which is newer than some headers that we build with. */
#define CM_CMD_WRITE_EVENT 24
struct cm_write_event {
	uint32_t id, reserved, event, status;
	uint64_t argument;
};

struct cm_command {
	struct rdma_ucm_cmd_hdr header;
	union {
		uint64_t response; /* of those that have one, and that we answer, but create_id */
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_join_mcast join_mcast;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_migrate_id migrate_id;
		struct cm_write_event write_event;
		char room[512];
	};
};

static inline void cm_respond(const struct cm_command *command, const void *response, size_t size)
{
	memcpy((void *)(uintptr_t)command->response, response,
	       size < command->header.out ? size : command->header.out);
}

static inline bool cm_is_datagram(const struct cm_id *id)
{
	return id->qp_type == IBV_QPT_UD;
}

/* thread.c. The lock keeps the caller from being cancelled. */
void cm_lock(void);
void cm_unlock(void);
int cm_start_thread(void);
int cm_watch_socket(struct cm_id *id, int socket);
void cm_close_socket(struct cm_id *id);
int cm_watch_kernel(struct cm_channel *channel);
void cm_unwatch(int fd);
/* Has cm_expire() called after that time. The thread must have started. */
void cm_set_deadline(struct cm_id *id, uint64_t ns);

/* channel.c. cm_channel_open() takes over `kernel`, and returns a descriptor or -1 with errno. */
int cm_channel_open(int kernel);
struct cm_channel *cm_channel_find(int fd);
void cm_channel_close(struct cm_channel *channel);
/* Makes the descriptor readable if there is an event, and not otherwise. */
void cm_channel_update(struct cm_channel *channel);
/* Drops the lock while it waits. */
int cm_get_event(struct cm_channel *channel, const struct cm_command *command);
int cm_raise(struct cm_id *owner, const struct rdma_ucm_event_resp *response);
int cm_raise_plain(struct cm_id *id, enum cm_event_type type, int status);
/* Moves an ID's unread events to another channel, or drops them if that is NULL. */
void cm_move_events(struct cm_id *id, struct cm_channel *to);
void cm_channels_forked(void);

/* commands.c */
extern HIDDEN LIST_HEAD(cm_id_list, cm_id) cm_ids;
struct cm_id *cm_id_new(const uint32_t *kernel_handle);
struct cm_id *cm_id_find(uint32_t handle);
void cm_id_free(struct cm_id *id);
int cm_execute(struct cm_channel *channel, struct cm_command *command);
void cm_ids_forked(void);

/* kernel.c */
int cm_kernel_execute(const struct cm_channel *channel, const struct cm_command *command);
bool cm_kernel_serves(const struct cm_id *id, const union cm_address *address);
int cm_kernel_bind_twin(struct cm_id *id);

/* address.c */
bool cm_is_wildcard(const union cm_address *address);
bool cm_is_loopback(const union cm_address *address);
bool cm_is_local(const union cm_address *address);
size_t cm_address_size(const union cm_address *address);
int cm_bind(struct cm_id *id, const union cm_address *address);
/* Ends the sharing that `reuse_address` allows, as a listener must. */
int cm_own_port(struct cm_id *id);
void cm_release_port(struct cm_id *id);
/* Takes the port again, after a change to an ID that held it. */
void cm_hold_port(struct cm_id *id);
int cm_resolve(struct cm_id *id, const union cm_address *source, const union cm_address *target);
/* These return a socket, or -1 with errno. */
int cm_listen_socket(const struct cm_id *id);
int cm_connect_socket(const struct cm_id *id);
bool cm_is_same_user(int socket);
void cm_ports_forked(void);

/* connection.c */
int cm_listen(struct cm_id *id);
int cm_connect(struct cm_id *id, const struct rdma_ucm_connect *command);
int cm_accept(struct cm_id *id, const struct rdma_ucm_accept *command);
int cm_reject(struct cm_id *id, const struct rdma_ucm_reject *command);
int cm_disconnect(struct cm_id *id);
int cm_notify(struct cm_id *id, uint32_t event);
/* Handles what has come on the socket. It may free an ID that the program has not heard of. */
void cm_receive(struct cm_id *id);
void cm_expire(struct cm_id *id);

/* query.c */
int cm_query(const struct cm_id *id, const struct cm_command *command);
int cm_init_qp_attr(const struct cm_id *id, const struct cm_command *command);
struct ib_uverbs_ah_attr cm_peer_address(const struct cm_id *id);
