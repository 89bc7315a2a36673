/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The verbs objects of all processes, as RDMA netlink tells anyone. */
#pragma once

#include <sys/types.h>

#include "format/events/events.h"
#include "util/array.h"
#include "util/error.h"

struct kernel_device {
	uint32_t index;
	uint32_t driver_id; /* enum rdma_driver_id */
	char name[EV_STRING_SIZE];
};

/* A QP, CQ or MR. What the kernel does not give is EV_UNKNOWN. */
struct kernel_object {
	pid_t pid; /* 0 if the thread that made it has ended, or is in another PID namespace */
	uint32_t device; /* its place in `devices` */
	uint32_t qp_num, dest_qp_num, sq_psn, rq_psn, port, qp_type, qp_state;
	uint32_t cqe;
	uint64_t length;
};

typedef ARRAY(struct kernel_object) kernel_objects;

struct kernel_look {
	ARRAY(struct kernel_device) devices;
	kernel_objects qps, cqs, mrs;
};

/* A kernel without RDMA has no devices, which is no failure. Returns 0 or -1; free it either way.
 */
int kernel_look(struct kernel_look *look, struct error *error);
void kernel_look_free(struct kernel_look *look);
