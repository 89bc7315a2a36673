// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A command is a header and a struct. Structs have grown at their ends, so the sizes that are asked
 * of a command and of its answer cover only the members that we read.
 */
#include "abi/ucma.h"

#include <arpa/inet.h>
#include <endian.h>
#include <string.h>

#include <rdma/rdma_user_cm.h>

#include "util/macros.h"

#define SIZE_TO(type, member) \
	(offsetof(struct rdma_ucm_##type, member) + sizeof(((struct rdma_ucm_##type *)0)->member))

/* The kernel's struct sockaddr_ib, which only librdmacm's headers give. */
struct ib_address {
	uint16_t family, pkey;
	uint32_t flowinfo;
	uint8_t gid[16];
	uint64_t service_id;
};

struct ucma_message {
	struct rdma_ucm_cmd_hdr header;
	union {
		uint64_t response;
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_join_ip_mcast join_ip_mcast;
		struct rdma_ucm_join_mcast join_mcast;
		struct rdma_ucm_migrate_id migrate_id;
		struct rdma_ucm_query query;
	};
};

/* clang-format off */
#define FORM(cmd, verb, type, last, out) \
	[RDMA_USER_CM_CMD_##cmd] = { UCMA_##verb, SIZE_TO(type, last), out, \
				     offsetof(struct rdma_ucm_##type, id) }

static const struct form {
	enum ucma_verb verb;
	uint16_t in, out;
	int16_t handle; /* its offset, or -1 if the answer has it */
} forms[] = {
	[RDMA_USER_CM_CMD_CREATE_ID] = { UCMA_CREATE_ID, SIZE_TO(create_id, qp_type), 4, -1 },
	[RDMA_USER_CM_CMD_GET_EVENT] = { UCMA_GET_EVENT, 8, SIZE_TO(event_resp, param.conn), -1 },
	FORM(DESTROY_ID, DESTROY_ID, destroy_id, id, 4),
	FORM(BIND_IP, BIND, bind_ip, id, 0),
	FORM(BIND, BIND, bind, addr, 0),
	FORM(LISTEN, LISTEN, listen, backlog, 0),
	FORM(RESOLVE_IP, RESOLVE_ADDR, resolve_ip, timeout_ms, 0),
	FORM(RESOLVE_ADDR, RESOLVE_ADDR, resolve_addr, dst_addr, 0),
	FORM(RESOLVE_ROUTE, RESOLVE_ROUTE, resolve_route, timeout_ms, 0),
	FORM(CONNECT, CONNECT, connect, id, 0),
	FORM(ACCEPT, ACCEPT, accept, id, 0),
	FORM(REJECT, REJECT, reject, reason, 0),
	FORM(DISCONNECT, DISCONNECT, disconnect, id, 0),
	FORM(SET_OPTION, SET_OPTION, set_option, optlen, 0),
	FORM(JOIN_IP_MCAST, JOIN_MULTICAST, join_ip_mcast, id, 0),
	FORM(JOIN_MCAST, JOIN_MULTICAST, join_mcast, addr, 0),
	FORM(MIGRATE_ID, MIGRATE_ID, migrate_id, fd, 4),
	FORM(QUERY_ROUTE, QUERY, query, id, SIZE_TO(query_route_resp, dst_addr)),
	FORM(QUERY, QUERY, query, option, SIZE_TO(query_addr_resp, dst_addr)),
};
/* clang-format on */

/* `size` is the room that the command has for it. */
static void read_address(const void *from, size_t size, struct ucma_address *address)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct ib_address ib;
	} copy = {};

	memcpy(&copy, from, size < sizeof(copy) ? size : sizeof(copy));
	if (copy.v4.sin_family == AF_INET) {
		inet_ntop(AF_INET, &copy.v4.sin_addr, address->text, sizeof(address->text));
		address->port = ntohs(copy.v4.sin_port);
	} else if (copy.v6.sin6_family == AF_INET6) {
		inet_ntop(AF_INET6, &copy.v6.sin6_addr, address->text, sizeof(address->text));
		address->port = ntohs(copy.v6.sin6_port);
	} else if (copy.ib.family == AF_IB) {
		inet_ntop(AF_INET6, copy.ib.gid, address->text, sizeof(address->text));
		address->port = (uint16_t)be64toh(copy.ib.service_id);
	}
}

#define READ_ADDRESS(member, address) read_address(&(member), sizeof(member), address)

static struct ucma_param read_param(const struct rdma_ucm_conn_param *param)
{
	return (struct ucma_param){
		.qp_num = param->qp_num,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = param->retry_count,
		.rnr_retry_count = param->rnr_retry_count,
		.flow_control = param->flow_control,
		.srq = param->srq,
		.private_data_len = param->private_data_len,
	};
}

static void read_arguments(const struct ucma_message *m, struct ucma_command *command)
{
	switch (m->header.cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		command->uid = m->create_id.uid;
		command->value = m->create_id.ps;
		break;
	case RDMA_USER_CM_CMD_BIND_IP:
		READ_ADDRESS(m->bind_ip.addr, &command->local);
		break;
	case RDMA_USER_CM_CMD_BIND:
		READ_ADDRESS(m->bind.addr, &command->local);
		break;
	case RDMA_USER_CM_CMD_LISTEN:
		command->value = m->listen.backlog;
		break;
	case RDMA_USER_CM_CMD_RESOLVE_IP:
		READ_ADDRESS(m->resolve_ip.src_addr, &command->local);
		READ_ADDRESS(m->resolve_ip.dst_addr, &command->remote);
		command->value = m->resolve_ip.timeout_ms;
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ADDR:
		READ_ADDRESS(m->resolve_addr.src_addr, &command->local);
		READ_ADDRESS(m->resolve_addr.dst_addr, &command->remote);
		command->value = m->resolve_addr.timeout_ms;
		break;
	case RDMA_USER_CM_CMD_RESOLVE_ROUTE:
		command->value = m->resolve_route.timeout_ms;
		break;
	case RDMA_USER_CM_CMD_CONNECT:
		command->param = read_param(&m->connect.conn_param);
		break;
	case RDMA_USER_CM_CMD_ACCEPT:
		command->verb = m->accept.conn_param.valid ? UCMA_ACCEPT : UCMA_ESTABLISH;
		command->param = read_param(&m->accept.conn_param);
		break;
	case RDMA_USER_CM_CMD_REJECT:
		command->value = m->reject.reason;
		command->param.private_data_len = m->reject.private_data_len;
		break;
	case RDMA_USER_CM_CMD_SET_OPTION:
		command->level = m->set_option.level;
		command->optname = m->set_option.optname;
		break;
	case RDMA_USER_CM_CMD_JOIN_IP_MCAST:
		READ_ADDRESS(m->join_ip_mcast.addr, &command->remote);
		break;
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		READ_ADDRESS(m->join_mcast.addr, &command->remote);
		break;
	default:
		break;
	}
}

bool ucma_read_command(const void *buffer, size_t size, struct ucma_command *command)
{
	const struct ucma_message *m = buffer;
	const struct form *form;

	if (size <= sizeof(m->header) || m->header.in != size - sizeof(m->header) ||
	    m->header.cmd >= ARRAY_SIZE(forms))
		return false;
	form = &forms[m->header.cmd];
	if (!form->in || m->header.in < form->in || m->header.out < form->out ||
	    (m->header.cmd == RDMA_USER_CM_CMD_QUERY && m->query.option != RDMA_USER_CM_QUERY_ADDR))
		return false;
	*command = (struct ucma_command){ form->verb };
	if (form->handle >= 0)
		memcpy(&command->handle, (const char *)&m->response + form->handle,
		       sizeof(command->handle));
	read_arguments(m, command);
	return true;
}

static void read_event(const struct rdma_ucm_event_resp *event, struct ucma_command *command)
{
	command->handle = event->id;
	command->uid = event->uid;
	command->event = event->event;
	command->status = (int32_t)event->status;
	/* For a datagram ID these bytes are another struct, of which only `qp_num` is the same. */
	command->param = read_param(&event->param.conn);
}

/* The kernel has just read it, so the pointer is good. */
static uint32_t read_option(const struct rdma_ucm_set_option *option)
{
	const void *value = (const void *)(uintptr_t)option->optval;
	uint32_t word = 0;

	if (option->level != RDMA_OPTION_ID)
		return 0;
	if (option->optlen == sizeof(word))
		memcpy(&word, value, sizeof(word));
	return option->optlen == 1 ? *(const uint8_t *)value : word;
}

void ucma_read_answer(const void *buffer, struct ucma_command *command)
{
	const struct ucma_message *m = buffer;
	const struct rdma_ucm_query_route_resp *route;
	const struct rdma_ucm_query_addr_resp *addr;

	switch (m->header.cmd) {
	case RDMA_USER_CM_CMD_CREATE_ID:
		command->handle = *(const uint32_t *)(uintptr_t)m->create_id.response;
		break;
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_MIGRATE_ID:
		command->events_reported = *(const uint32_t *)(uintptr_t)m->response;
		break;
	case RDMA_USER_CM_CMD_GET_EVENT:
		read_event((const void *)(uintptr_t)m->response, command);
		break;
	case RDMA_USER_CM_CMD_SET_OPTION:
		command->value = read_option(&m->set_option);
		break;
	case RDMA_USER_CM_CMD_QUERY_ROUTE:
		route = (const void *)(uintptr_t)m->response;
		command->node_guid = be64toh(route->node_guid);
		READ_ADDRESS(route->src_addr, &command->local);
		READ_ADDRESS(route->dst_addr, &command->remote);
		break;
	case RDMA_USER_CM_CMD_QUERY:
		addr = (const void *)(uintptr_t)m->response;
		command->node_guid = be64toh(addr->node_guid);
		READ_ADDRESS(addr->src_addr, &command->local);
		READ_ADDRESS(addr->dst_addr, &command->remote);
		break;
	default:
		break;
	}
}
