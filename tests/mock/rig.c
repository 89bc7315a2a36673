// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/mock/rig.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#define ALL_ACCESS                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/* Where rxe has its IPv4 address. */
#define ROCE_GID_INDEX 1

static void find_own_address(struct rig *rig)
{
	struct ibv_port_attr port;

	MUST(!ibv_query_port(rig->context, 1, &port));
	rig->self = (struct ibv_ah_attr){ .dlid = port.lid, .port_num = 1 };
	if (port.link_layer != IBV_LINK_LAYER_ETHERNET)
		return;
	rig->self.is_global = 1;
	rig->self.grh.sgid_index = ROCE_GID_INDEX;
	rig->self.grh.hop_limit = 1;
	MUST(!ibv_query_gid(rig->context, 1, ROCE_GID_INDEX, &rig->self.grh.dgid));
}

void rig_open(struct rig *rig, const char *device)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_device **found = list;

	MUST(list);
	while (*found && device && strcmp(ibv_get_device_name(*found), device) != 0)
		found++;
	MUST(*found);
	rig->context = ibv_open_device(*found);
	MUST(rig->context);
	ibv_free_device_list(list);
	rig->pd = ibv_alloc_pd(rig->context);
	rig->buffer = aligned_alloc(RIG_BUFFER_SIZE, RIG_BUFFER_SIZE);
	MUST(rig->pd && rig->buffer);
	memset(rig->buffer, 0, RIG_BUFFER_SIZE);
	rig->mr = ibv_reg_mr(rig->pd, rig->buffer, RIG_BUFFER_SIZE, ALL_ACCESS);
	MUST(rig->mr);
	find_own_address(rig);
}

void rig_close(struct rig *rig)
{
	MUST(!ibv_dereg_mr(rig->mr));
	MUST(!ibv_dealloc_pd(rig->pd));
	MUST(!ibv_close_device(rig->context));
	free(rig->buffer);
}

static bool runs_alone(void)
{
	int awake = 0;
	glob_t threads;

	MUST(!glob("/proc/self/task/*/stat", 0, NULL, &threads));
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		FILE *file = fopen(threads.gl_pathv[i], "r");
		char line[512];

		if (!file)
			continue;
		awake += fgets(line, sizeof(line), file) && !strstr(line, ") S ");
		fclose(file);
	}
	globfree(&threads);
	return awake == 1;
}

pid_t rig_fork(void)
{
	const char *sanitizer = getenv("SANITIZE");

	while (sanitizer && *sanitizer && !runs_alone())
		usleep(1000);
	return fork();
}

struct ibv_cq *rig_cq(const struct rig *rig, int entries, int64_t wc_flags)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = entries, .wc_flags = wc_flags };
	struct ibv_cq *cq = wc_flags < 0 ? ibv_create_cq(rig->context, entries, NULL, NULL, 0) :
					   ibv_cq_ex_to_cq(ibv_create_cq_ex(rig->context, &attr));

	MUST(cq);
	return cq;
}

struct ibv_qp_init_attr_ex rig_qp_attr(const struct rig *rig, enum ibv_qp_type type,
				       struct ibv_cq *cq, uint32_t depth, uint64_t send_ops)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { depth, depth, 2, 2, 32 },
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (send_ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = rig->pd,
		.send_ops_flags = send_ops,
	};
}

struct ibv_qp *rig_qp(const struct rig *rig, enum ibv_qp_type type, struct ibv_cq *cq,
		      uint32_t depth, uint64_t send_ops)
{
	struct ibv_qp_init_attr_ex attr = rig_qp_attr(rig, type, cq, depth, send_ops);
	struct ibv_qp *qp = ibv_create_qp_ex(rig->context, &attr);

	MUST(qp);
	return qp;
}

static int step_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool datagram = type == IBV_QPT_UD || type == IBV_QPT_DRIVER;
	bool reliable = !datagram && type != IBV_QPT_UC;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	case IBV_QPS_RTR:
		return (datagram ? 0 :
				   IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	case IBV_QPS_RTS:
		return IBV_QP_SQ_PSN |
		       (reliable ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					   IBV_QP_MAX_QP_RD_ATOMIC :
				   0);
	default:
		return 0;
	}
}

void rig_step(const struct rig *rig, struct ibv_qp *qp, enum ibv_qp_state state, uint32_t peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.port_num = 1,
		.qkey = RIG_QKEY,
		.qp_access_flags = ALL_ACCESS,
		.ah_attr = rig->self,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer,
		.rq_psn = 77,
		.sq_psn = 77,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	MUST(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | step_mask(qp->qp_type, state)));
}

void rig_connect(const struct rig *rig, struct ibv_qp *qp, uint32_t peer)
{
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		rig_step(rig, qp, state, peer);
}
