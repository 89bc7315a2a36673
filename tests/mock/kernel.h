/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the parts of the mock kernel share. */
#pragma once

#include <rdma/ib_user_verbs.h>

#include "tests/mock/adapter.h"

#define FIRST_HANDLE 17
#define MAX_OBJECTS 65000
#define MAX_DEVICE_FD 1024

/* A queue in memory that the provider and the adapter both see. */
struct ring {
	uint8_t *entries;
	uint32_t count; /* a power of two */
	uint32_t stride;
	uint32_t *doorbell;
	uint32_t next; /* the adapter's running index */
	uint32_t linked; /* in mlx5's SRQ, which is a list, the entry at that index */
};

/* A CQ, SRQ, WQ or QP. Its handle is also its number. */
struct object {
	const struct driver *driver;
	uint32_t handle;
	uint64_t user_handle;
	uint32_t async_events;
	uint32_t cq_events;

	struct ring ring; /* of CQEs, or of receives */
	struct ring sends;
	struct object *send_cq;
	struct object *recv_cq;
	struct object *srq;
	uint32_t user_index;
	/* Any thread may query these two. */
	_Atomic(uint32_t) dest_qp_num;
	_Atomic(uint8_t) state;
	uint8_t qp_type;
	struct ibv_qp_cap cap;
	enum ibv_wc_status fail_status;
	uint8_t fail_vendor_err;
};

/* A request on its way to becoming a CQE. */
struct work {
	bool is_send;
	bool signalled;
	bool needs_receive;
	uint8_t opcode; /* the driver's own */
	uint16_t index; /* by which the provider finds its wr_id */
	uint32_t length;
	uint32_t other_qp_num;
	enum ibv_wc_status status;
	uint8_t vendor_err;
};

/* A command of the write() interface. The reply starts out zeroed. */
struct command {
	const struct driver *driver;
	int fd;
	unsigned int number;
	bool extended;
	const void *request; /* without the address of the reply */
	size_t request_size;
	void *reply;
	void *driver_reply; /* of an extended command, if it has one */
	uint32_t handle; /* for the queue that it makes, or 0 for the next that is free */
};

/* The request, for a struct that begins with the address of the reply. */
#define REQUEST(type) ((const struct type *)((const char *)command->request - sizeof(uint64_t)))

/* `in` and `out` are the driver's own parts of a request and its reply. */
struct driver {
	const char *node;
	uint32_t vendor_id;
	uint32_t part_id;
	void (*get_context)(void *out);
	void (*query_device)(void *out);
	void (*create_cq)(struct object *cq, uint32_t *cqe, const void *in, void *out);
	int (*resize_cq)(struct object *cq, uint32_t cqe, const void *in);
	void (*create_qp)(struct object *qp, const void *in, void *out);
	void (*create_srq)(struct object *srq, uint32_t max_sge, const void *in);
	void (*create_wq)(struct object *wq, const void *in);
	/* The offset that the provider gives to mmap() is the memory's address. */
	bool maps_by_address;

	bool (*has_room)(const struct object *cq);
	bool (*take_send)(struct object *qp, struct work *work);
	bool (*take_receive)(struct object *qp, struct work *work);
	void (*complete)(struct object *cq, const struct object *qp, const struct work *work);
};

extern const struct driver mlx5_driver, efa_driver;

/* Returns 0 or an errno value. */
int command_execute(const struct command *command);
int command_ioctl(void *header);

/* The driver's part of a request or reply whose common part, if not extended, has `size` bytes. */
const void *command_driver_request(const struct command *command, size_t size);
void *command_driver_reply(const struct command *command, size_t size);

/* A pipe whose one descriptor is both its ends, so that the adapter can write events to it. */
int open_event_file(void);

uint16_t port_own_lid(void);

/* NULL if there is no such object. */
struct object *object_find(uint32_t handle);

static inline void *ring_entry(const struct ring *ring, uint32_t index)
{
	return ring->entries + (size_t)(index & (ring->count - 1)) * ring->stride;
}

static inline uint32_t power_of_two_from(uint32_t least)
{
	return least <= 1 ? 1 : 1U << (32 - __builtin_clz(least - 1));
}
