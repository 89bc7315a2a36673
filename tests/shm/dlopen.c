// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * shm_dlopen dlsym|dlvsym local|global: finds its verbs as NCCL does, without linking to
 * libibverbs. It prints each device's name, and sends itself a datagram over shm0.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(condition) must(condition, #condition)
#define VERB(name) ((__typeof__(&(name)))find(#name))
#define QKEY 7
#define GRH_SIZE 40

static void *library;
static bool versioned;

static void must(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "failed: %s\n", what);
	exit(1);
}

static void *find(const char *name)
{
	void *function = versioned ? dlvsym(library, name, "IBVERBS_1.1") : dlsym(library, name);

	must(function && !dlerror(), name);
	return function;
}

static bool lies_in(const void *function, const char *file)
{
	Dl_info info;

	return dladdr(function, &info) && strstr(info.dli_fname, file);
}

static void check_other_lookups(void)
{
	/* If libc took libshm for the caller, these would begin after libshm. */
	MUST(lies_in(dlsym(RTLD_NEXT, "ibvshm_observer_1"), "libshm-"));
	MUST(lies_in(dlvsym(library, "ibv_get_device_list", "IBVERBS_1.0"), "libibverbs.so"));
	MUST(lies_in(find("ibv_alloc_pd"), "libibverbs.so"));
	MUST(!dlvsym(library, "ibv_get_device_list", "IBVERBS_9") && dlerror());
	MUST(!dlsym(library, "ibv_absent") && dlerror());
	MUST(!dlsym(dlopen("libc.so.6", RTLD_NOW), "ibv_get_device_list") && dlerror());
}

static struct ibv_qp *make_qp(struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_UD
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .qkey = QKEY, .port_num = 1 };
	struct ibv_qp *qp = VERB(ibv_create_qp)(pd, &init);

	MUST(qp);
	MUST(!VERB(ibv_modify_qp)(qp, &attr,
				  IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!VERB(ibv_modify_qp)(qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!VERB(ibv_modify_qp)(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
	return qp;
}

static void send_to_self(struct ibv_context *context)
{
	static char buffer[128] = "hello";
	struct ibv_ah_attr address = { .dlid = 1, .port_num = 1, .is_global = 1 };
	struct ibv_pd *pd = VERB(ibv_alloc_pd)(context);
	struct ibv_cq *cq = VERB(ibv_create_cq)(context, 2, NULL, NULL, 0);
	struct ibv_mr *mr = VERB(ibv_reg_mr)(pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
	struct ibv_qp *qp = make_qp(pd, cq);
	struct ibv_sge from = { (uintptr_t)buffer, 8, mr->lkey };
	struct ibv_sge to = { (uintptr_t)buffer + 8, GRH_SIZE + 8, mr->lkey };
	struct ibv_recv_wr recv = { .sg_list = &to, .num_sge = 1 }, *bad_recv;
	struct ibv_send_wr send = { .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND }, *bad;
	struct ibv_wc wc;

	MUST(!VERB(ibv_query_gid)(context, 1, 0, &address.grh.dgid));
	send.wr.ud.ah = VERB(ibv_create_ah)(pd, &address);
	send.wr.ud.remote_qpn = qp->qp_num;
	send.wr.ud.remote_qkey = QKEY;
	MUST(send.wr.ud.ah && !ibv_post_recv(qp, &recv, &bad_recv));
	MUST(!ibv_post_send(qp, &send, &bad));
	while (!ibv_poll_cq(cq, 1, &wc))
		;
	MUST(wc.status == IBV_WC_SUCCESS);
	puts(buffer + 8 + GRH_SIZE);
	MUST(!VERB(ibv_destroy_qp)(qp) && !VERB(ibv_destroy_ah)(send.wr.ud.ah));
	MUST(!VERB(ibv_dereg_mr)(mr) && !VERB(ibv_destroy_cq)(cq) && !VERB(ibv_dealloc_pd)(pd));
}

int main(int argc, char **argv)
{
	struct ibv_device **list;

	MUST(argc == 3);
	versioned = !strcmp(argv[1], "dlvsym");
	library = dlopen("libibverbs.so.1",
			 RTLD_NOW | (strcmp(argv[2], "global") ? RTLD_LOCAL : RTLD_GLOBAL));
	MUST(library);
	check_other_lookups();
	list = VERB(ibv_get_device_list)(NULL);
	MUST(list);
	for (struct ibv_device **device = list; *device; device++) {
		struct ibv_context *context = VERB(ibv_open_device)(*device);

		MUST(context && VERB(ibv_get_device_guid)(*device));
		puts((*device)->name);
		if (!strcmp((*device)->name, "shm0"))
			send_to_self(context);
		MUST(!VERB(ibv_close_device)(context));
	}
	VERB(ibv_free_device_list)(list);
	return 0;
}
