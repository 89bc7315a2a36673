// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/mlx5/devx.h"

#include <string.h>

#include <infiniband/verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "util/macros.h"

/* MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD, which older headers lack. */
#define UMEM_DMABUF (MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID + 2)

static const struct method {
	uint16_t object_id, method_id;
	enum devx_method method;
	uint16_t handle, in, out; /* its attributes, or 0 */
} methods[] = {
#define COMMAND(name) MLX5_IB_ATTR_DEVX_##name##_CMD_IN, MLX5_IB_ATTR_DEVX_##name##_CMD_OUT
#define METHOD(object, name, method)                                                 \
	MLX5_IB_OBJECT_DEVX_##object, MLX5_IB_METHOD_DEVX_##object##_##name, method, \
		MLX5_IB_ATTR_DEVX_##object##_##name##_HANDLE
	{ MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, DEVX_QUERY, 0, COMMAND(OTHER) },
	{ METHOD(OBJ, QUERY, DEVX_QUERY), COMMAND(OBJ_QUERY) },
	{ METHOD(OBJ, CREATE, DEVX_CREATE), COMMAND(OBJ_CREATE) },
	{ METHOD(OBJ, MODIFY, DEVX_MODIFY), COMMAND(OBJ_MODIFY) },
	{ METHOD(OBJ, DESTROY, DEVX_DESTROY) },
	{ METHOD(UMEM, REG, DEVX_REGISTER_UMEM) },
	{ METHOD(UMEM, DEREG, DEVX_DEREGISTER_UMEM) },
};

static const struct method *method_of(const struct ib_uverbs_ioctl_hdr *header)
{
	for (size_t i = 0; header->driver_id == RDMA_DRIVER_MLX5 && i < ARRAY_SIZE(methods); i++)
		if (methods[i].object_id == header->object_id &&
		    methods[i].method_id == header->method_id)
			return &methods[i];
	return NULL;
}

enum devx_method devx_method_of(unsigned long request, const void *argument)
{
	const struct method *method = (uint32_t)request == (uint32_t)RDMA_VERBS_IOCTL && argument ?
					      method_of(argument) :
					      NULL;

	return method ? method->method : DEVX_NONE;
}

static const struct ib_uverbs_attr *find(const struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	for (unsigned int i = 0; id && i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == id)
			return &header->attrs[i];
	return NULL;
}

static uint64_t value(const struct ib_uverbs_attr *attr)
{
	return attr ? attr->data : 0;
}

static struct mlx5_bytes output(const struct ib_uverbs_attr *attr)
{
	return (struct mlx5_bytes){ (void *)(uintptr_t)value(attr), attr ? attr->len : 0 };
}

/* A short input lies in the attribute itself. */
static struct mlx5_bytes input(const struct ib_uverbs_attr *attr)
{
	if (attr && attr->len <= sizeof(attr->data))
		return (struct mlx5_bytes){ (const void *)&attr->data, attr->len };
	return output(attr);
}

struct devx_ioctl devx_decode(const void *argument)
{
	const struct ib_uverbs_ioctl_hdr *header = argument;
	const struct method *method = method_of(header);
	const struct ib_uverbs_attr *out = find(header, method->out);
	struct devx_ioctl call = {
		.method = method->method,
		.handle = value(find(header, method->handle)),
		.in = input(find(header, method->in)),
		.out = output(out),
		.has_output = out && out->flags & UVERBS_ATTR_F_VALID_OUTPUT,
	};

	if (call.method == DEVX_REGISTER_UMEM) {
		struct mlx5_bytes id = output(find(header, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID));

		if (id.size == sizeof(call.umem))
			memcpy(&call.umem, id.data, id.size);
		if (!find(header, UMEM_DMABUF))
			call.address = value(find(header, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR));
		call.length = value(find(header, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN));
	}
	return call;
}
