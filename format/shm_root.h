/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How `ibvtrace inspect` finds shm0's objects in another process. The library has one variable, the
 * root, which points to the engine and says where each field lies in the provider's own structs. So
 * those may be rearranged freely. A field may be added at the end of the list; any other change to
 * the list, or to what a field means, needs a new magic number.
 */
#pragma once

#include <stdint.h>

#define SHM_ROOT_LIBRARY "libshm-rdmav"
#define SHM_ROOT_MAGIC 0x31746f6f726d6873ULL /* "shmroot1" */

/* clang-format off */

/* X(NAME, struct, member). A QP, CQ, SRQ or MR begins with its struct of verbs.h. */
#define SHM_FIELDS(X) \
	X(ENGINE_LID, engine, port.lid) X(ENGINE_QPS, engine, qps) X(ENGINE_MRS, engine, mrs) \
	X(ENGINE_MR_SLOTS, engine, mr_slots) \
	X(MR_IOVA, shm_mr, iova) X(MR_ACCESS, shm_mr, access) \
	X(CQ_ENTRIES, shm_cq, entries) X(CQ_MASK, shm_cq, mask) X(CQ_HEAD, shm_cq, head) \
	X(CQ_COUNT, shm_cq, count) X(CQ_OVERRUN, shm_cq, overrun) \
	X(CQ_IDLE_POLLS, shm_cq, idle_polls) X(CQ_ARMING, shm_cq, arming) \
	X(CQE_WC, cqe, wc) X(CQE_RETIRED, cqe, retired) \
	X(SRQ_QUEUE, shm_srq, queue) \
	X(RQ_WQES, recv_queue, wqes) X(RQ_STRIDE, recv_queue, stride) X(RQ_MASK, recv_queue, mask) \
	X(RQ_DEPTH, recv_queue, depth) X(RQ_POSTED, recv_queue, posted) \
	X(RQ_TAKEN, recv_queue, taken) \
	X(RECV_WR_ID, recv_wqe, wr_id) X(RECV_NUM_SGE, recv_wqe, num_sge) X(RECV_SGE, recv_wqe, sge[0]) \
	X(SEND_WR_ID, send_wqe, wr_id) X(SEND_LENGTH, send_wqe, length) \
	X(SEND_ADDRESS, send_wqe, address) X(SEND_KEY, send_wqe, key) \
	X(SEND_OPCODE, send_wqe, opcode) X(SEND_FLAGS, send_wqe, flags) \
	X(SEND_NUM_SGE, send_wqe, num_sge) X(SEND_DEST_QPN, send_wqe, dest_qpn) \
	X(SEND_SGE, send_wqe, sge[0]) \
	X(QP_SIGNAL_ALL, shm_qp, signal_all) X(QP_CAP, shm_qp, cap) X(QP_ATTR, shm_qp, attr) \
	X(QP_TIMEOUTS, shm_qp, timeouts) X(QP_RNR_NAKS, shm_qp, rnr_naks) X(QP_RQ, shm_qp, own_rq) \
	X(QP_HAS_RECEIVE, shm_qp, has_receive) X(QP_WQES, shm_qp, sq.wqes) \
	X(QP_STRIDE, shm_qp, sq.stride) X(QP_MASK, shm_qp, sq.mask) X(QP_DONE, shm_qp, sq.done) \
	X(QP_POSTED, shm_qp, sq.posted) X(QP_RETIRED, shm_qp, sq.retired)

#define SHM_FIELD_CONSTANT(name, type, member) SHM_##name,
enum shm_field { SHM_FIELDS(SHM_FIELD_CONSTANT) SHM_FIELD_COUNT };

/* clang-format on */

struct shm_root {
	uint64_t magic;
	const struct shm_root *self;
	void *engine; /* NULL while the device is not open, as in a new child of fork() */
	uint32_t cqe_size, field_count;
	struct shm_place {
		uint32_t offset, size;
	} fields[SHM_FIELD_COUNT];
};
