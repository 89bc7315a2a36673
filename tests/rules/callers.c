// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Makes a call fail and has a post refused, at places that callers.sh knows. */
#include <pthread.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#include "util/macros.h"

static NOINLINE void add_buffer(struct ibv_pd *pd)
{
	static char buffer[64];

	if (ibv_reg_mr(pd, buffer, sizeof(buffer), IBV_ACCESS_REMOTE_WRITE)) /* the call */
		abort();
}

/* When it is optimised, it leaves no frame. */
static NOINLINE void set_up(struct ibv_pd *pd)
{
	add_buffer(pd);
}

static ALWAYS_INLINE void send_early(struct ibv_qp *qp)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND }, *bad;

	if (!ibv_post_send(qp, &wr, &bad)) /* the post */
		abort();
}

static void *worker(void *qp)
{
	send_early(qp); /* its caller */
	return NULL;
}

int main(void)
{
	struct ibv_context *context = ibv_open_device(*ibv_get_device_list(NULL));
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = ibv_create_cq(context, 4, NULL, NULL, 0);
	struct ibv_qp_init_attr init = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 }, .qp_type = IBV_QPT_RC
	};
	pthread_t thread;

	set_up(pd); /* the wrapper's caller */
	return pthread_create(&thread, NULL, worker, ibv_create_qp(pd, &init)) ||
	       pthread_join(thread, NULL);
}
