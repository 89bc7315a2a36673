// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The mock kernel's answers to uverbs commands. Those not named succeed, with a zeroed reply. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "tests/mock/kernel.h"
#include "util/macros.h"

#define FIRST_KEY 0x1000

static _Atomic(struct object *) objects[MAX_OBJECTS];
static atomic_uint objects_made, keys_made;
static atomic_int refusals[IB_USER_VERBS_CMD_COMMAND_MASK + 1];
static atomic_uint port_state = IBV_PORT_ACTIVE, port_lid = 1;

void mock_refuse(unsigned int command, int error)
{
	refusals[command] = error;
}

void mock_set_port(enum ibv_port_state state, uint16_t lid)
{
	port_state = state;
	port_lid = lid;
}

uint16_t port_own_lid(void)
{
	return port_lid;
}

struct object *object_find(uint32_t handle)
{
	return handle - FIRST_HANDLE < MAX_OBJECTS ? objects[handle - FIRST_HANDLE] : NULL;
}

static struct object *object_create(const struct command *command, uint64_t user_handle)
{
	struct object *object = aligned_alloc(128, (sizeof(*object) + 127) / 128 * 128);
	struct object *none;
	uint32_t slot;

	if (!object)
		abort();
	*object = (struct object){ .driver = command->driver, .user_handle = user_handle };
	do {
		none = NULL;
		slot = command->handle ? command->handle - FIRST_HANDLE :
					 objects_made++ % MAX_OBJECTS;
		object->handle = FIRST_HANDLE + slot;
	} while (!atomic_compare_exchange_strong(&objects[slot], &none, object));
	return object;
}

/* libibverbs waits until the program has acknowledged as many events as we report. */
static int object_destroy(uint32_t handle, uint32_t *async_events, uint32_t *cq_events)
{
	struct object *object = object_find(handle);

	if (!object)
		return EINVAL;
	*async_events = object->async_events;
	if (cq_events)
		*cq_events = object->cq_events;
	objects[handle - FIRST_HANDLE] = NULL;
	free(object);
	return 0;
}

/* The lkey; the rkey is 0x10000 more, so that a test can tell them apart. */
static uint32_t new_key(void)
{
	return FIRST_KEY + 0x100 * keys_made++;
}

static uint32_t rkey_of(uint32_t lkey)
{
	return lkey + 0x10000;
}

int open_event_file(void)
{
	char path[64];
	int ends[2], fd;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	fd = open(path, O_RDWR | O_CLOEXEC);
	close(ends[0]);
	close(ends[1]);
	return fd;
}

static void get_context(const struct command *command)
{
	struct ib_uverbs_get_context_resp *reply = command->reply;

	reply->async_fd = open_event_file();
	reply->num_comp_vectors = 4;
	command->driver->get_context(reply + 1);
}

static void query_device(const struct command *command)
{
	struct ib_uverbs_ex_query_device_resp *reply = command->reply;

	reply->base = (struct ib_uverbs_query_device_resp){
		.fw_ver = 0x1000230fa0,
		.node_guid = htobe64(0x0200000000000001),
		.max_mr_size = 1ULL << 40,
		.vendor_id = command->driver->vendor_id,
		.vendor_part_id = command->driver->part_id,
		.device_cap_flags = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_XRC,
		.max_qp = 65536,
		.max_qp_wr = 32768,
		.max_sge = 30,
		.max_sge_rd = 29,
		.max_cq = 1001,
		.max_cqe = 4194303,
		.max_mr = 1002,
		.max_pd = 1003,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 15,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_ah = 1004,
		.max_srq = 1005,
		.max_srq_wr = 32767,
		.max_srq_sge = 31,
		.phys_port_cnt = 1,
	};
	if (!command->extended)
		return;
	reply->max_dm_size = 4096;
	reply->response_length = offsetof(struct ib_uverbs_ex_query_device_resp, xrc_odp_caps);
	if (command->driver->query_device && command->driver_reply)
		command->driver->query_device(command->driver_reply);
}

static void query_port(struct ib_uverbs_query_port_resp *reply)
{
	*reply = (struct ib_uverbs_query_port_resp){
		.state = port_state,
		.lid = port_lid,
		.sm_lid = 9,
		.lmc = 2,
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_2048,
		.max_msg_sz = 1 << 30,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
		.active_width = 2,
		.active_speed = 32,
		.phys_state = 5,
	};
}

const void *command_driver_request(const struct command *command, size_t size)
{
	return (const char *)command->request +
	       (command->extended ? command->request_size : size - sizeof(uint64_t));
}

void *command_driver_reply(const struct command *command, size_t size)
{
	return command->extended ? command->driver_reply : (char *)command->reply + size;
}

/* The extended forms of these two requests and replies begin like the plain ones. */
static void create_cq(const struct command *command)
{
	const struct ib_uverbs_create_cq *request = REQUEST(ib_uverbs_create_cq);
	struct ib_uverbs_create_cq_resp *reply = command->reply;
	struct object *cq = object_create(command, request->user_handle);

	reply->cq_handle = cq->handle;
	reply->cqe = request->cqe;
	command->driver->create_cq(cq, &reply->cqe,
				   command_driver_request(command, sizeof(*request)),
				   command_driver_reply(command, sizeof(*reply)));
}

static void create_qp(const struct command *command)
{
	const struct ib_uverbs_create_qp *request = REQUEST(ib_uverbs_create_qp);
	struct ib_uverbs_create_qp_resp *reply = command->reply;
	struct object *qp = object_create(command, request->user_handle);

	qp->send_cq = object_find(request->send_cq_handle);
	qp->recv_cq = object_find(request->recv_cq_handle);
	qp->srq = request->is_srq ? object_find(request->srq_handle) : NULL;
	qp->qp_type = request->qp_type;
	qp->cap = (struct ibv_qp_cap){ request->max_send_wr, request->max_recv_wr,
				       request->max_send_sge, request->max_recv_sge,
				       request->max_inline_data };
	*reply = (struct ib_uverbs_create_qp_resp){ qp->handle,
						    qp->handle,
						    qp->cap.max_send_wr,
						    qp->cap.max_recv_wr,
						    qp->cap.max_send_sge,
						    qp->cap.max_recv_sge,
						    qp->cap.max_inline_data };
	command->driver->create_qp(qp, command_driver_request(command, sizeof(*request)),
				   command_driver_reply(command, sizeof(*reply)));
}

static void open_qp(const struct command *command)
{
	const struct ib_uverbs_open_qp *request = REQUEST(ib_uverbs_open_qp);
	struct ib_uverbs_create_qp_resp *reply = command->reply;

	reply->qp_handle = object_create(command, request->user_handle)->handle;
	reply->qpn = request->qpn;
}

static int modify_qp(const struct ib_uverbs_modify_qp *request)
{
	struct object *qp = object_find(request->qp_handle);

	if (!qp)
		return EINVAL;
	if (request->attr_mask & IBV_QP_DEST_QPN)
		qp->dest_qp_num = request->dest_qp_num;
	if (request->attr_mask & IBV_QP_STATE)
		qp->state = request->qp_state;
	if (qp->state == IBV_QPS_RESET)
		qp->ring.next = qp->sends.next = 0;
	return 0;
}

static int query_qp(const struct command *command)
{
	struct object *qp = object_find(REQUEST(ib_uverbs_query_qp)->qp_handle);

	if (!qp)
		return EINVAL;
	*(struct ib_uverbs_query_qp_resp *)command->reply = (struct ib_uverbs_query_qp_resp){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.dest_qp_num = qp->dest_qp_num,
		.max_send_wr = qp->cap.max_send_wr,
		.max_recv_wr = qp->cap.max_recv_wr,
		.max_send_sge = qp->cap.max_send_sge,
		.max_recv_sge = qp->cap.max_recv_sge,
		.max_inline_data = qp->cap.max_inline_data,
	};
	return 0;
}

static void create_srq(const struct command *command, uint32_t max_wr, uint32_t max_sge,
		       const void *in)
{
	struct object *srq = object_create(command, REQUEST(ib_uverbs_create_srq)->user_handle);
	struct ib_uverbs_create_srq_resp *reply = command->reply;

	*reply = (struct ib_uverbs_create_srq_resp){ srq->handle, max_wr, max_sge, srq->handle };
	/* The driver's reply begins with the number too. */
	reply->driver_data[0] = srq->handle;
	command->driver->create_srq(srq, max_sge, in);
}

static void create_wq(const struct command *command)
{
	const struct ib_uverbs_ex_create_wq *request = command->request;
	struct ib_uverbs_ex_create_wq_resp *reply = command->reply;
	struct object *wq = object_create(command, request->user_handle);

	wq->recv_cq = object_find(request->cq_handle);
	*reply = (struct ib_uverbs_ex_create_wq_resp){
		0, sizeof(*reply), wq->handle, request->max_wr, request->max_sge, wq->handle
	};
	command->driver->create_wq(wq, command_driver_request(command, 0));
}

static int execute_on_queue(const struct command *command)
{
	const struct ib_uverbs_create_xsrq *xsrq = REQUEST(ib_uverbs_create_xsrq);
	const struct ib_uverbs_create_srq *srq = REQUEST(ib_uverbs_create_srq);
	const uint32_t *request = command->request;
	uint32_t *reply = command->reply;

	switch (command->number) {
	case IB_USER_VERBS_CMD_CREATE_CQ:
		create_cq(command);
		return 0;
	case IB_USER_VERBS_CMD_CREATE_QP:
		create_qp(command);
		return 0;
	case IB_USER_VERBS_CMD_OPEN_QP:
		open_qp(command);
		return 0;
	case IB_USER_VERBS_CMD_CREATE_SRQ:
		create_srq(command, srq->max_wr, srq->max_sge, srq + 1);
		return 0;
	case IB_USER_VERBS_CMD_CREATE_XSRQ:
		create_srq(command, xsrq->max_wr, xsrq->max_sge, xsrq + 1);
		return 0;
	case IB_USER_VERBS_EX_CMD_CREATE_WQ:
		create_wq(command);
		return 0;
	case IB_USER_VERBS_CMD_MODIFY_QP:
		return modify_qp(command->request);
	case IB_USER_VERBS_CMD_QUERY_QP:
		return query_qp(command);
	case IB_USER_VERBS_CMD_RESIZE_CQ:
		return command->driver->resize_cq(object_find(request[0]), *reply = request[1],
						  REQUEST(ib_uverbs_resize_cq) + 1);
	case IB_USER_VERBS_CMD_DESTROY_CQ:
		return object_destroy(request[0], &reply[1], &reply[0]);
	case IB_USER_VERBS_CMD_DESTROY_QP:
	case IB_USER_VERBS_CMD_DESTROY_SRQ:
		return object_destroy(request[0], &reply[0], NULL);
	case IB_USER_VERBS_EX_CMD_DESTROY_WQ:
		return object_destroy(request[1], &reply[2], NULL);
	default:
		return 0;
	}
}

int command_execute(const struct command *command)
{
	int refusal = atomic_exchange(&refusals[command->number], 0);
	uint32_t key;

	if (refusal)
		return refusal;

	switch (command->number) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		get_context(command);
		return 0;
	case IB_USER_VERBS_CMD_QUERY_DEVICE:
		query_device(command);
		return 0;
	case IB_USER_VERBS_CMD_QUERY_PORT:
		query_port(command->reply);
		return 0;
	case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
		((struct ib_uverbs_create_comp_channel_resp *)command->reply)->fd =
			open_event_file();
		return 0;
	case IB_USER_VERBS_CMD_REG_MR:
		key = new_key();
		*(struct ib_uverbs_reg_mr_resp *)command->reply =
			(struct ib_uverbs_reg_mr_resp){ key, key, rkey_of(key) };
		return 0;
	case IB_USER_VERBS_CMD_REREG_MR:
		key = new_key();
		*(struct ib_uverbs_rereg_mr_resp *)command->reply =
			(struct ib_uverbs_rereg_mr_resp){ key, rkey_of(key) };
		return 0;
	case IB_USER_VERBS_CMD_ALLOC_MW:
		key = new_key();
		*(struct ib_uverbs_alloc_mw_resp *)command->reply =
			(struct ib_uverbs_alloc_mw_resp){ key, rkey_of(key) };
		return 0;
	default:
		return execute_on_queue(command);
	}
}

/* Fills in an output of an ioctl(), if the caller has asked for it. */
static void answer(struct ib_uverbs_ioctl_hdr *header, uint16_t id, uint64_t value)
{
	for (struct ib_uverbs_attr *attr = header->attrs; attr < header->attrs + header->num_attrs;
	     attr++)
		if (attr->attr_id == id)
			memcpy((void *)attr->data, &value, MIN(attr->len, sizeof(value)));
}

static int answer_keys(struct ib_uverbs_ioctl_hdr *header, uint16_t lkey_id, uint16_t rkey_id)
{
	uint32_t key = new_key();

	answer(header, lkey_id, key);
	answer(header, rkey_id, rkey_of(key));
	return 0;
}

#define METHOD(object, method) ((uint32_t)UVERBS_OBJECT_##object << 16 | (method))

/* The commands that have no write() form. */
int command_ioctl(void *argument)
{
	struct ib_uverbs_ioctl_hdr *header = argument;

	switch ((uint32_t)header->object_id << 16 | header->method_id) {
	case METHOD(MR, UVERBS_METHOD_REG_DMABUF_MR):
		return answer_keys(header, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY,
				   UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY);
	case METHOD(MR, UVERBS_METHOD_DM_MR_REG):
		return answer_keys(header, UVERBS_ATTR_REG_DM_MR_RESP_LKEY,
				   UVERBS_ATTR_REG_DM_MR_RESP_RKEY);
	case METHOD(MR, UVERBS_METHOD_QUERY_MR):
		answer(header, UVERBS_ATTR_QUERY_MR_RESP_LENGTH, MOCK_IMPORTED_LENGTH);
		return answer_keys(header, UVERBS_ATTR_QUERY_MR_RESP_LKEY,
				   UVERBS_ATTR_QUERY_MR_RESP_RKEY);
	case METHOD(DM, UVERBS_METHOD_DM_ALLOC):
		answer(header, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, 0);
		answer(header, MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, 0);
		return 0;
	case METHOD(DM, UVERBS_METHOD_DM_FREE):
	case METHOD(PD, MLX5_IB_METHOD_PD_QUERY):
		return 0;
	default:
		return ENOTTY;
	}
}
