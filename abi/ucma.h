/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The commands that librdmacm writes to the kernel's rdma_cm device, and the kernel's answers. The
 * format is the kernel's stable one. This header hides it, as <rdma/rdma_user_cm.h> and librdmacm's
 * headers cannot be included together. Private data is never read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UCMA_ADDRESS_SIZE 46

enum ucma_verb {
	UCMA_CREATE_ID,
	UCMA_DESTROY_ID,
	UCMA_BIND,
	UCMA_LISTEN,
	UCMA_RESOLVE_ADDR,
	UCMA_RESOLVE_ROUTE,
	UCMA_CONNECT,
	UCMA_ACCEPT,
	UCMA_ESTABLISH, /* the client's last step, which is an accept with no parameters */
	UCMA_REJECT,
	UCMA_DISCONNECT,
	UCMA_SET_OPTION,
	UCMA_JOIN_MULTICAST,
	UCMA_MIGRATE_ID,
	UCMA_QUERY, /* of an ID's addresses */
	UCMA_GET_EVENT,
	UCMA_VERBS
};

struct ucma_address {
	char text[UCMA_ADDRESS_SIZE]; /* empty if there is none */
	uint16_t port;
};

struct ucma_param {
	uint32_t qp_num;
	uint8_t responder_resources, initiator_depth, retry_count, rnr_retry_count;
	uint8_t flow_control, srq, private_data_len;
};

/* What a command does not have is 0. */
struct ucma_command {
	enum ucma_verb verb;
	uint32_t handle; /* the kernel's number for the ID */
	uint64_t uid; /* librdmacm's; in a connection request it is the listener's */
	uint32_t value; /* a timeout, backlog, reason, port space or option's value */
	uint32_t level, optname;
	struct ucma_address local, remote; /* a multicast group is `remote` */
	struct ucma_param param;

	/* From the answer. */
	uint64_t node_guid;
	uint32_t event;
	int32_t status;
	uint32_t events_reported;
};

/* Returns false for a write that is none of those commands, such as rsockets' to its own pipes. */
bool ucma_read_command(const void *buffer, size_t size, struct ucma_command *command);

/* Adds the kernel's answer, once that write has succeeded. */
void ucma_read_answer(const void *buffer, struct ucma_command *command);
