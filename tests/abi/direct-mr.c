// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Registers a dma-buf by mlx5's own call, as NCCL does, and prints its rkey. */
#include <dlfcn.h>

#include "tests/mock/rig.h"

int main(void)
{
	struct ibv_mr *(*reg)(struct ibv_pd * pd, uint64_t offset, size_t length, uint64_t iova,
			      int fd, int access, int mlx5_access);
	struct ibv_mr *mr;
	struct rig rig;

	rig_open(&rig, NULL);
	MUST(reg = dlsym(dlopen("libmlx5.so.1", RTLD_NOW), "mlx5dv_reg_dmabuf_mr"));
	MUST(mr = reg(rig.pd, 0x100, 300, 0x9100, 0, IBV_ACCESS_LOCAL_WRITE, 1));
	printf("0x%X\n", mr->rkey);
	return ibv_dereg_mr(mr);
}
