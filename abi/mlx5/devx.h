/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds DevX's calls among libibverbs' ioctls. Their format is the kernel's, which never changes:
 * a header that names an object and a method, and a list of attributes.
 */
#pragma once

#include "abi/mlx5/commands.h"

enum devx_method {
	DEVX_NONE,
	DEVX_QUERY, /* or any other command that belongs to no object */
	DEVX_CREATE,
	DEVX_MODIFY,
	DEVX_DESTROY,
	DEVX_REGISTER_UMEM,
	DEVX_DEREGISTER_UMEM,
};

struct devx_ioctl {
	enum devx_method method;
	uint32_t handle; /* the kernel's, of the object or umem */
	struct mlx5_bytes in, out;
	bool has_output; /* the kernel says that it has written `out` */
	/* Of a new umem. `address` is 0 for one in a dma-buf. */
	uint32_t umem;
	uint64_t address, length;
};

/* Takes the arguments of ioctl(), and reads only libibverbs' own header. */
enum devx_method devx_method_of(unsigned long request, const void *argument);

/*
 * For such an ioctl. What the kernel gives is there only once it has returned. `in` and `out` are
 * the program's pointers: after a failure they may be wild.
 */
struct devx_ioctl devx_decode(const void *argument);

/*
 * The number by which commands name a PD of libmlx5's. It has always come right after the public
 * struct. Were that to change, the objects that DevX makes would have no PD or a wrong one.
 */
static inline uint32_t devx_pd_number(const struct ibv_pd *pd)
{
	return *(const uint32_t *)(pd + 1);
}
