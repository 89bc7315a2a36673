// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The kernel's part of DevX: the ioctl() methods that carry commands to the firmware. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "tests/mock/hca/hca.h"

/* A DevX object's handle is not its number. A QP of verbs may be given by its own handle. */
#define HANDLE_BASE 0x100000

#define METHOD(object, method) ((uint32_t)MLX5_IB_OBJECT_##object << 16 | MLX5_IB_METHOD_##method)
#define ATTRIBUTE(name) attribute(header, MLX5_IB_ATTR_##name)

/* One that is missing reads as empty, and what is written to it is lost. */
static struct ib_uverbs_attr *attribute(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	static struct ib_uverbs_attr missing;

	for (int i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == id)
			return &header->attrs[i];
	return memset(&missing, 0, sizeof(missing));
}

static void answer(struct ib_uverbs_attr *output, uint64_t value)
{
	if (output->len)
		memcpy((void *)output->data, &value, MIN(output->len, sizeof(value)));
	output->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
}

static struct hca_object *object_of(const struct ib_uverbs_attr *handle)
{
	return hca_find_own(handle->data % HANDLE_BASE);
}

/* The reply is copied out when the firmware refuses, too: it holds the syndrome. */
static int run_command(const struct ib_uverbs_attr *in, struct ib_uverbs_attr *out,
		       struct hca_object **object)
{
	const size_t header_size = 16;

	if (in->len < header_size || out->len < header_size)
		return EINVAL;
	out->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	return hca_firmware((const void *)in->data, in->len, (void *)out->data, out->len, object);
}

static int run_on_object(const struct ib_uverbs_attr *handle, const struct ib_uverbs_attr *in,
			 struct ib_uverbs_attr *out)
{
	struct hca_object *object = object_of(handle);

	return object ? run_command(in, out, &object) : ENOENT;
}

static int create_object(struct ib_uverbs_ioctl_hdr *header)
{
	struct hca_object *object = NULL;
	int error = run_command(ATTRIBUTE(DEVX_OBJ_CREATE_CMD_IN),
				ATTRIBUTE(DEVX_OBJ_CREATE_CMD_OUT), &object);

	if (error || !object)
		return error ? error : EINVAL;
	object->devx = true;
	ATTRIBUTE(DEVX_OBJ_CREATE_HANDLE)->data = HANDLE_BASE + object->number;
	return 0;
}

static int destroy_object(const struct ib_uverbs_attr *handle)
{
	struct hca_object *object = object_of(handle);

	if (!object)
		return ENOENT;
	hca_destroy(object);
	return 0;
}

static int register_umem(struct ib_uverbs_ioctl_hdr *header)
{
	struct hca_object *umem = hca_create(HCA_UMEM);

	umem->memory.address = ATTRIBUTE(DEVX_UMEM_REG_ADDR)->data;
	umem->memory.length = ATTRIBUTE(DEVX_UMEM_REG_LEN)->data;
	answer(ATTRIBUTE(DEVX_UMEM_REG_OUT_ID), umem->number);
	ATTRIBUTE(DEVX_UMEM_REG_HANDLE)->data = HANDLE_BASE + umem->number;
	return 0;
}

/* A UAR is a page of plain memory that nobody reads: the doorbell records say all that is needed.
 */
static int allocate_uar(struct ib_uverbs_ioctl_hdr *header)
{
	uint32_t number = hca_create(HCA_OTHER)->number;

	answer(ATTRIBUTE(UAR_OBJ_ALLOC_MMAP_OFFSET), (uint64_t)number * getpagesize());
	answer(ATTRIBUTE(UAR_OBJ_ALLOC_MMAP_LENGTH), getpagesize());
	answer(ATTRIBUTE(UAR_OBJ_ALLOC_PAGE_ID), number);
	ATTRIBUTE(UAR_OBJ_ALLOC_HANDLE)->data = HANDLE_BASE + number;
	return 0;
}

static int open_event_channel(struct ib_uverbs_ioctl_hdr *header)
{
	int fd = open_event_file();

	ATTRIBUTE(DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE)->data_s64 = fd;
	return fd < 0 ? errno : 0;
}

static int subscribe(struct ib_uverbs_ioctl_hdr *header)
{
	struct hca_object *object = object_of(ATTRIBUTE(DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE));

	if (!object || !object->devx)
		return EOPNOTSUPP;
	object->channel_fd = (int)ATTRIBUTE(DEVX_SUBSCRIBE_EVENT_FD_HANDLE)->data_s64;
	object->cookie = ATTRIBUTE(DEVX_SUBSCRIBE_EVENT_COOKIE)->data;
	return 0;
}

static int run_method(struct ib_uverbs_ioctl_hdr *header)
{
	switch ((uint32_t)header->object_id << 16 | header->method_id) {
	case METHOD(DEVX, DEVX_OTHER):
		return run_command(ATTRIBUTE(DEVX_OTHER_CMD_IN), ATTRIBUTE(DEVX_OTHER_CMD_OUT),
				   NULL);
	case METHOD(DEVX, DEVX_QUERY_EQN):
		answer(ATTRIBUTE(DEVX_QUERY_EQN_DEV_EQN), 1);
		return 0;
	case METHOD(DEVX, DEVX_SUBSCRIBE_EVENT):
		return subscribe(header);
	case METHOD(DEVX_OBJ, DEVX_OBJ_CREATE):
		return create_object(header);
	case METHOD(DEVX_OBJ, DEVX_OBJ_MODIFY):
		return run_on_object(ATTRIBUTE(DEVX_OBJ_MODIFY_HANDLE),
				     ATTRIBUTE(DEVX_OBJ_MODIFY_CMD_IN),
				     ATTRIBUTE(DEVX_OBJ_MODIFY_CMD_OUT));
	case METHOD(DEVX_OBJ, DEVX_OBJ_QUERY):
		return run_on_object(ATTRIBUTE(DEVX_OBJ_QUERY_HANDLE),
				     ATTRIBUTE(DEVX_OBJ_QUERY_CMD_IN),
				     ATTRIBUTE(DEVX_OBJ_QUERY_CMD_OUT));
	case METHOD(DEVX_OBJ, DEVX_OBJ_DESTROY):
		return destroy_object(ATTRIBUTE(DEVX_OBJ_DESTROY_HANDLE));
	case METHOD(DEVX_UMEM, DEVX_UMEM_REG):
		return register_umem(header);
	case METHOD(DEVX_UMEM, DEVX_UMEM_DEREG):
		return destroy_object(ATTRIBUTE(DEVX_UMEM_DEREG_HANDLE));
	case METHOD(DEVX_ASYNC_EVENT_FD, DEVX_ASYNC_EVENT_FD_ALLOC):
		return open_event_channel(header);
	case METHOD(UAR, UAR_OBJ_ALLOC):
		return allocate_uar(header);
	case METHOD(UAR, UAR_OBJ_DESTROY):
		return destroy_object(ATTRIBUTE(UAR_OBJ_DESTROY_HANDLE));
	default:
		return ENOTTY;
	}
}

int hca_ioctl(struct ib_uverbs_ioctl_hdr *header)
{
	int error;

	hca_lock();
	error = run_method(header);
	hca_unlock();
	return error;
}
