// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/query.h"

#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/macros.h"

#define AT_INIT (IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS)
#define CONNECTED (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN)
#define RELIABLE_AT_RTR (IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_DEST_RD_ATOMIC)
#define RELIABLE_AT_RTS \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define LINE_SIZE 64

/* The process may have closed the descriptor and opened something else, which must get no ioctl. */
static bool is_verbs_device(int fd)
{
	static const char prefix[] = "/dev/infiniband/uverbs";
	char path[32], target[sizeof(prefix)] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 && !strcmp(target, prefix);
}

int query_borrow(pid_t pid, int fd)
{
	int process = (int)syscall(SYS_pidfd_open, pid, 0), copy;

	if (process < 0)
		return -1;
	copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);
	close(process);
	if (copy < 0 || is_verbs_device(copy))
		return copy;
	close(copy);
	return -1;
}

/* The kernel takes a write() only from the process that opened the file, but an ioctl from any. */
static int invoke_query(int fd, uint32_t driver_id, uint32_t handle,
			struct ib_uverbs_query_qp_resp *answer)
{
	struct ib_uverbs_query_qp query = {
		.response = (uintptr_t)answer,
		.qp_handle = handle,
		.attr_mask = IBV_QP_STATE | AT_INIT | CONNECTED | RELIABLE_AT_RTR | RELIABLE_AT_RTS,
	};
	const struct ib_uverbs_attr attrs[] = {
		{ UVERBS_ATTR_WRITE_CMD, sizeof(uint64_t), .data = IB_USER_VERBS_CMD_QUERY_QP },
		{ UVERBS_ATTR_CORE_IN, sizeof(query), .data = (uintptr_t)&query },
		{ UVERBS_ATTR_CORE_OUT, sizeof(*answer), .data = (uintptr_t)answer },
	};
	union {
		struct ib_uverbs_ioctl_hdr header;
		char bytes[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(attrs)];
	} command = { .header = { .length = sizeof(command),
				  .object_id = UVERBS_OBJECT_DEVICE,
				  .method_id = UVERBS_METHOD_INVOKE_WRITE,
				  .num_attrs = ARRAY_SIZE(attrs),
				  .driver_id = driver_id } };

	memcpy(command.bytes + sizeof(command.header), attrs, sizeof(attrs));
	return ioctl(fd, RDMA_VERBS_IOCTL, &command);
}

/* Leaves `line` empty if the file cannot be read. */
static void read_port(const char *device, uint8_t port, const char *name, char line[LINE_SIZE])
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/%s", device, port, name);
	file = fopen(path, "re");
	if (!file || !fgets(line, LINE_SIZE, file))
		*line = '\0';
	line[strcspn(line, "\n")] = '\0';
	if (file)
		fclose(file);
}

static void read_local(const char *device, struct ev_state_qp *qp)
{
	const struct ev_av *av = &qp->attr.av;
	uint8_t port = qp->attr.port_num;
	char line[LINE_SIZE], name[16];

	read_port(device, port, "state", line);
	qp->local.port_state = (uint8_t)strtoul(line, NULL, 10);
	snprintf(name, sizeof(name), "gids/%u", av->is_global ? av->sgid_index : 0);
	read_port(device, port, name, line);
	inet_pton(AF_INET6, line, qp->local.sgid.raw);
	read_port(device, port, "link_layer", line);
	if (!strcmp(line, "Ethernet")) {
		qp->local.link_layer = IBV_LINK_LAYER_ETHERNET;
		return;
	}
	read_port(device, port, "lid", line);
	qp->local.lid = (uint16_t)strtoul(line, NULL, 0) | av->src_path_bits;
}

/* The kernel answers with every attribute, also with those that were never set. */
static uint32_t attributes_set(const struct ev_state_qp *qp)
{
	uint8_t state = qp->attr.qp_state;
	uint32_t mask = state == IBV_QPS_RESET ? 0 : AT_INIT;

	if (!(qp->attr.attr_mask & IBV_QP_DEST_QPN))
		return mask;
	if (qp->qp.qp_type == IBV_QPT_RC)
		mask |= RELIABLE_AT_RTR | (state == IBV_QPS_RTR ? 0 : RELIABLE_AT_RTS);
	return mask | CONNECTED;
}

bool query_qp(int fd, uint32_t driver_id, uint32_t handle, const char *device,
	      struct ev_state_qp *qp)
{
	struct ib_uverbs_query_qp_resp answer = {};
	const struct ib_uverbs_qp_dest *dest = &answer.dest;
	struct ev_qp_attr *attr = &qp->attr;

	if (invoke_query(fd, driver_id, handle, &answer) ||
	    (attr->attr_mask & IBV_QP_DEST_QPN && attr->dest_qp_num != answer.dest_qp_num))
		return false;
	attr->attr_mask |= attributes_set(qp);
	attr->port_num = answer.port_num;
	attr->pkey_index = answer.pkey_index;
	attr->qp_access_flags = answer.qp_access_flags;
	attr->path_mtu = answer.path_mtu;
	attr->min_rnr_timer = answer.min_rnr_timer;
	attr->max_dest_rd_atomic = answer.max_dest_rd_atomic;
	attr->max_rd_atomic = answer.max_rd_atomic;
	attr->timeout = answer.timeout;
	attr->retry_cnt = answer.retry_cnt;
	attr->rnr_retry = answer.rnr_retry;
	attr->av = (struct ev_av){ .dlid = dest->dlid,
				   .sl = dest->sl,
				   .src_path_bits = dest->src_path_bits,
				   .is_global = dest->is_global,
				   .ah_port_num = dest->port_num,
				   .sgid_index = dest->sgid_index,
				   .hop_limit = dest->hop_limit,
				   .traffic_class = dest->traffic_class };
	memcpy(attr->av.dgid.raw, dest->dgid, sizeof(dest->dgid));
	read_local(device, qp);
	return true;
}
