// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Sends messages to itself the way that NCCL uses verbs: it opens libibverbs and then the provider
 * with dlopen(), and calls through dlvsym(). It is linked to neither.
 *
 *	dlopen-traffic PROVIDER_LIBRARY
 */
#include <dlfcn.h>

#include "tests/mock/pair.h"

static void *verbs;

static void *verb(const char *name, const char *version)
{
	void *function = dlvsym(verbs, name, version);

	MUST(function);
	return function;
}

/* The linker sends the rig's calls here. */
#define FORWARD(version, result, name, parameters, arguments)                            \
	result __wrap_##name parameters                                                  \
	{                                                                                \
		return ((result(*) parameters)verb(#name, "IBVERBS_" version))arguments; \
	}

/* clang-format off */
FORWARD("1.1", struct ibv_device **, ibv_get_device_list, (int *count), (count))
FORWARD("1.1", void, ibv_free_device_list, (struct ibv_device **list), (list))
FORWARD("1.1", const char *, ibv_get_device_name, (struct ibv_device *device), (device))
FORWARD("1.1", struct ibv_context *, ibv_open_device, (struct ibv_device *device), (device))
FORWARD("1.1", int, ibv_query_port, (struct ibv_context *context, uint8_t port, void *attr),
	(context, port, attr))
FORWARD("1.1", int, ibv_query_gid, (struct ibv_context *context, uint8_t port, int index,
	union ibv_gid *gid), (context, port, index, gid))
FORWARD("1.1", struct ibv_pd *, ibv_alloc_pd, (struct ibv_context *context), (context))
FORWARD("1.1", struct ibv_mr *, ibv_reg_mr, (struct ibv_pd *pd, void *addr, size_t length,
	int access), (pd, addr, length, access))
FORWARD("1.8", struct ibv_mr *, ibv_reg_mr_iova2, (struct ibv_pd *pd, void *addr, size_t length,
	uint64_t iova, int access), (pd, addr, length, iova, access))
FORWARD("1.1", struct ibv_cq *, ibv_create_cq, (struct ibv_context *context, int cqe, void *user,
	struct ibv_comp_channel *channel, int vector), (context, cqe, user, channel, vector))
FORWARD("1.1", struct ibv_qp *, ibv_create_qp, (struct ibv_pd *pd, struct ibv_qp_init_attr *attr),
	(pd, attr))
FORWARD("1.1", int, ibv_modify_qp, (struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask),
	(qp, attr, mask))
FORWARD("1.1", struct ibv_ah *, ibv_create_ah, (struct ibv_pd *pd, struct ibv_ah_attr *attr),
	(pd, attr))
FORWARD("1.6", struct ibv_qp_ex *, ibv_qp_to_qp_ex, (struct ibv_qp *qp), (qp))
/* clang-format on */

int main(int argc, char **argv)
{
	struct pair_style style = { .size = 64, .run = dlsym(RTLD_DEFAULT, "mock_run") };
	static struct pair pair;
	static struct rig rig;

	MUST(argc == 2);
	verbs = dlopen("libibverbs.so.1", RTLD_NOW);
	MUST(verbs && dlopen(argv[1], RTLD_NOW));
	rig_open(&rig, NULL);
	pair_open(&pair, &rig, &style);
	while (pair.messages < 100)
		pair_message(&pair);
	puts("100 messages");
	return 0;
}
