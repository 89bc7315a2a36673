// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#include "util/process.h"
#include "util/text.h"

#define REPLY_SIZE 32768

struct netlink_query {
	struct mnl_socket *socket;
	struct kernel_look *look;
	uint32_t device; /* the place of the one that is asked about */
	kernel_objects *objects; /* where the answer goes */
	pid_t last_thread, last_process;
};

static int take_device(const struct nlmsghdr *message, void *data)
{
	struct netlink_query *query = data;
	struct kernel_device *device = array_add(&query->look->devices);
	const struct nlattr *attr;

	if (!device)
		return MNL_CB_ERROR;
	mnl_attr_for_each(attr, message, 0)
	{
		if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_INDEX)
			device->index = mnl_attr_get_u32(attr);
		else if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_DEV_NAME)
			text_copy(device->name, sizeof(device->name), mnl_attr_get_str(attr));
	}
	return MNL_CB_OK;
}

static int take_chardev(const struct nlmsghdr *message, void *data)
{
	struct netlink_query *query = data;
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message,
			  0) if (mnl_attr_get_type(attr) == RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID)
		query->look->devices.items[query->device]
			.driver_id = mnl_attr_get_u32(attr);
	return MNL_CB_STOP;
}

/* The kernel names the thread that made an object. */
static pid_t owner_of(struct netlink_query *query, pid_t thread)
{
	if (thread != query->last_thread)
		query->last_process = thread ? process_of_thread(thread) : 0;
	query->last_thread = thread;
	return query->last_process;
}

static void take_attribute(struct netlink_query *query, struct kernel_object *object,
			   const struct nlattr *attr)
{
	switch (mnl_attr_get_type(attr)) {
	case RDMA_NLDEV_ATTR_RES_PID:
		object->pid = owner_of(query, (pid_t)mnl_attr_get_u32(attr));
		break;
	case RDMA_NLDEV_ATTR_RES_LQPN:
		object->qp_num = mnl_attr_get_u32(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_RQPN:
		object->dest_qp_num = mnl_attr_get_u32(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_SQ_PSN:
		object->sq_psn = mnl_attr_get_u32(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_RQ_PSN:
		object->rq_psn = mnl_attr_get_u32(attr);
		break;
	case RDMA_NLDEV_ATTR_PORT_INDEX:
		object->port = mnl_attr_get_u32(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_TYPE:
		object->qp_type = mnl_attr_get_u8(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_STATE:
		object->qp_state = mnl_attr_get_u8(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_CQE:
		object->cqe = mnl_attr_get_u32(attr);
		break;
	case RDMA_NLDEV_ATTR_RES_MRLEN:
		object->length = mnl_attr_get_u64(attr);
		break;
	default:
		break;
	}
}

static int take_object(struct netlink_query *query, const struct nlattr *entry)
{
	struct kernel_object *object = array_add(query->objects);
	const struct nlattr *attr;

	if (!object)
		return -1;
	memset(object, 0xff, sizeof(*object));
	object->pid = 0;
	object->device = query->device;
	mnl_attr_for_each_nested(attr, entry) take_attribute(query, object, attr);
	return 0;
}

static int take_objects(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *table, *entry;

	mnl_attr_for_each(table, message, 0)
	{
		uint16_t type = mnl_attr_get_type(table);

		if (type != RDMA_NLDEV_ATTR_RES_QP && type != RDMA_NLDEV_ATTR_RES_CQ &&
		    type != RDMA_NLDEV_ATTR_RES_MR)
			continue;
		mnl_attr_for_each_nested(entry,
					 table) if (take_object(data, entry)) return MNL_CB_ERROR;
	}
	return MNL_CB_OK;
}

static int ask(struct netlink_query *query, enum rdma_nldev_command command, mnl_cb_t take)
{
	static char buffer[REPLY_SIZE] __attribute__((aligned(NLMSG_ALIGNTO)));
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	int status = MNL_CB_OK;

	request->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
	request->nlmsg_flags = NLM_F_REQUEST;
	if (command != RDMA_NLDEV_CMD_GET)
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX,
				 query->look->devices.items[query->device].index);
	if (command == RDMA_NLDEV_CMD_GET_CHARDEV)
		mnl_attr_put_strz(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
	else
		request->nlmsg_flags |= NLM_F_DUMP;
	if (mnl_socket_sendto(query->socket, request, request->nlmsg_len) < 0)
		return -1;
	while (status == MNL_CB_OK) {
		ssize_t size = mnl_socket_recvfrom(query->socket, buffer, sizeof(buffer));

		status = size < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer, size, 0, 0, take, query);
	}
	return status == MNL_CB_ERROR ? -1 : 0;
}

static int ask_for_objects(struct netlink_query *query, enum rdma_nldev_command command,
			   kernel_objects *objects)
{
	query->objects = objects;
	return ask(query, command, take_objects);
}

static int ask_all(struct netlink_query *query)
{
	struct kernel_look *look = query->look;

	if (mnl_socket_bind(query->socket, 0, MNL_SOCKET_AUTOPID) ||
	    ask(query, RDMA_NLDEV_CMD_GET, take_device))
		return -1;
	for (; query->device < look->devices.count; query->device++) {
		/* A device that programs cannot open has no such file. */
		if (ask(query, RDMA_NLDEV_CMD_GET_CHARDEV, take_chardev))
			continue;
		if (ask_for_objects(query, RDMA_NLDEV_CMD_RES_QP_GET, &look->qps) ||
		    ask_for_objects(query, RDMA_NLDEV_CMD_RES_CQ_GET, &look->cqs) ||
		    ask_for_objects(query, RDMA_NLDEV_CMD_RES_MR_GET, &look->mrs))
			return -1;
	}
	return 0;
}

int kernel_look(struct kernel_look *look, struct error *error)
{
	struct netlink_query query = { mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC), look };
	int status;

	*look = (struct kernel_look){};
	if (!query.socket)
		return errno == EPROTONOSUPPORT ? 0 :
						  error_errno(error, "cannot open RDMA netlink");
	status = ask_all(&query) ? error_errno(error, "cannot ask RDMA netlink") : 0;
	mnl_socket_close(query.socket);
	return status;
}

void kernel_look_free(struct kernel_look *look)
{
	free(look->devices.items);
	free(look->qps.items);
	free(look->cqs.items);
	free(look->mrs.items);
	*look = (struct kernel_look){};
}
