/* One send and its completion through the stock libmlx5, over mlx5-kernel.c. */
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#define MUST(x)                     \
	do {                        \
		if (!(x)) {         \
			perror(#x); \
			exit(1);    \
		}                   \
	} while (0)

/* What the adapter would do when the QP's first request is done. */
static void complete_first_send(struct ibv_cq *cq, struct ibv_qp *qp)
{
	struct mlx5dv_cq ring = {};
	struct mlx5_cqe64 *cqe;

	MUST(!mlx5dv_init_obj(&(struct mlx5dv_obj){ .cq = { cq, &ring } }, MLX5DV_OBJ_CQ));
	cqe = ring.buf;
	cqe->sop_drop_qpn = htobe32(MLX5_OPCODE_SEND << 24 | qp->qp_num);
	cqe->wqe_counter = 0;
	cqe->op_own = MLX5_CQE_REQ << 4;
}

int main(void)
{
	static char buffer[64];
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = 16,
			 .max_recv_wr = 16,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_context *context;
	struct ibv_qp_ex *qpx;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	MUST(list && list[0] && (context = ibv_open_device(list[0])));
	MUST(init.pd = ibv_alloc_pd(context));
	MUST(mr = ibv_reg_mr(init.pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE));
	MUST(init.send_cq = init.recv_cq = ibv_create_cq(context, 16, NULL, NULL, 0));
	MUST(qp = mlx5dv_create_qp(context, &init, &(struct mlx5dv_qp_init_attr){}));
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		MUST(!ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));

	qpx = ibv_qp_to_qp_ex(qp);
	ibv_wr_start(qpx);
	qpx->wr_id = 42;
	qpx->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qpx);
	ibv_wr_set_sge(qpx, mr->lkey, (uintptr_t)buffer, 8);
	MUST(!ibv_wr_complete(qpx));

	complete_first_send(init.send_cq, qp);
	MUST(ibv_poll_cq(init.send_cq, 1, &wc) == 1 && wc.wr_id == 42 && !wc.status);
	return 0;
}
