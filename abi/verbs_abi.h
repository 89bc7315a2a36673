/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libibverbs' private ABI, as measured from the library that is running.
 *
 * One build serves any libibverbs, so nothing is taken from the headers that may differ in the
 * library. struct verbs_context grows at its front, so its size is measured, and its members are
 * reached from the struct ibv_context at its end, as verbs.h reaches them. The sizes of struct
 * ibv_qp_ex and struct ibv_port_attr, which grow at their ends, are measured too. Of struct
 * ibv_cq_ex we touch only members that rdma-core 37 has, and struct ibv_device_attr_ex always comes
 * with its size.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include "util/error.h"

/* More slots than any op table has. */
#define VERBS_MAX_SLOTS 192
/* A library whose struct verbs_context or struct ibv_port_attr is larger is refused. */
#define VERBS_MAX_CONTEXT_SIZE 2048
#define VERBS_MAX_PORT_ATTR_SIZE 160

/* struct ibv_mr_init_attr of rdma-core 59 and later, which older headers lack. */
struct verbs_mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	void *newer[4];
};

enum {
	VERBS_MR_HAS_IOVA = 1,
	VERBS_MR_HAS_ADDR = 2,
	VERBS_MR_HAS_FD = 4
};

/* The ops that we wrap or provide, in an order of our own. */
struct verbs_ops {
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *pd, enum ibv_mw_type type);
	struct ibv_mr *(*alloc_null_mr)(struct ibv_pd *pd);
	struct ibv_pd *(*alloc_parent_domain)(struct ibv_context *context,
					      struct ibv_parent_domain_init_attr *attr);
	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	void (*async_event)(struct ibv_context *context, struct ibv_async_event *event);
	int (*attach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind);
	int (*close_xrcd)(struct ibv_xrcd *xrcd);
	void (*cq_event)(struct ibv_cq *cq);
	struct ibv_ah *(*create_ah)(struct ibv_pd *pd, struct ibv_ah_attr *attr);
	struct ibv_cq *(*create_cq)(struct ibv_context *context, int cqe,
				    struct ibv_comp_channel *channel, int comp_vector);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr);
	struct ibv_qp *(*create_qp)(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr);
	struct ibv_srq *(*create_srq)(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *context,
					 struct ibv_srq_init_attr_ex *attr);
	struct ibv_wq *(*create_wq)(struct ibv_context *context, struct ibv_wq_init_attr *attr);
	int (*dealloc_mw)(struct ibv_mw *mw);
	int (*dealloc_pd)(struct ibv_pd *pd);
	int (*dereg_mr)(struct ibv_mr *mr);
	int (*destroy_ah)(struct ibv_ah *ah);
	int (*destroy_cq)(struct ibv_cq *cq);
	int (*destroy_qp)(struct ibv_qp *qp);
	int (*destroy_srq)(struct ibv_srq *srq);
	int (*destroy_wq)(struct ibv_wq *wq);
	int (*detach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
	void (*free_context)(struct ibv_context *context);
	int (*get_srq_num)(struct ibv_srq *srq, uint32_t *srq_num);
	struct ibv_mr *(*import_mr)(struct ibv_pd *pd, uint32_t handle);
	struct ibv_pd *(*import_pd)(struct ibv_context *context, uint32_t handle);
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	int (*modify_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
	int (*modify_wq)(struct ibv_wq *wq, struct ibv_wq_attr *attr);
	struct ibv_qp *(*open_qp)(struct ibv_context *context, struct ibv_qp_open_attr *attr);
	struct ibv_xrcd *(*open_xrcd)(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
	int (*poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *wc);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
	int (*query_device_ex)(struct ibv_context *context,
			       const struct ibv_query_device_ex_input *input,
			       struct ibv_device_attr_ex *attr, size_t size);
	int (*query_port)(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	int (*query_rt_values)(struct ibv_context *context, struct ibv_values_ex *values);
	int (*query_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
	struct ibv_mr *(*reg_dm_mr)(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				    size_t length, unsigned int access);
	struct ibv_mr *(*reg_dmabuf_mr)(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access);
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				 int access);
	struct ibv_mr *(*reg_mr_ex)(struct ibv_pd *pd, struct verbs_mr_init_attr *attr);
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	int (*rereg_mr)(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
			int access);
	int (*resize_cq)(struct ibv_cq *cq, int cqe);
	void (*unimport_mr)(struct ibv_mr *mr);
	void (*unimport_pd)(struct ibv_pd *pd);
};

typedef void (*verbs_fn)(void);

/* The start of the library's own struct verbs_context, which need not be that of our headers. */
struct verbs_context_start;
typedef void (*verbs_set_ops_fn)(struct verbs_context_start *start, const void *table);

/*
 * The core finds providers among the objects that link to libibverbs. One that does not, such as
 * shm, calls this function of the core's, if a core is loaded, after verbs_set_ops(start, table).
 */
#define VERBS_ADOPT_LIBRARY "libibvtrace-core.so"
#define VERBS_ADOPT_SYMBOL "ibvt_core_adopt"
typedef void verbs_adopt_fn(verbs_set_ops_fn set_ops, struct verbs_context_start *start,
			    const void *table);

/* An op's position in struct verbs_ops, which can be read as an array of verbs_fn. */
#define VERBS_OP(name) ((int)(offsetof(struct verbs_ops, name) / sizeof(verbs_fn)))
#define VERBS_OP_COUNT ((int)(sizeof(struct verbs_ops) / sizeof(verbs_fn)))

struct verbs_abi {
	verbs_set_ops_fn set_ops;
	int16_t slot[VERBS_OP_COUNT]; /* by VERBS_OP(); -1 where this library has no such op */
	size_t priv_ops; /* offset of the current ops in context->priv */
	size_t context_offset; /* this library's offsetof(struct verbs_context, context) */
	size_t qp_ex_size; /* its sizeof(struct ibv_qp_ex) */
	size_t port_attr_size; /* its sizeof(struct ibv_port_attr) */
};

/*
 * Calibrates against the libibverbs that dlopen() returned as `library`. Returns 0, or -1 if the
 * library is not understood, and must then be left alone. Leaves no state in libibverbs. Calls
 * must not overlap.
 */
int verbs_abi_calibrate(void *library, struct verbs_abi *abi, struct error *error);

/* Returns NULL if what begins at `start` does not have the layout that was measured. */
struct ibv_context *verbs_abi_context(const struct verbs_abi *abi,
				      struct verbs_context_start *start);

static inline struct verbs_context_start *verbs_abi_start(const struct verbs_abi *abi,
							  struct ibv_context *context)
{
	return (void *)((char *)context - abi->context_offset);
}

/* Lays out the non-NULL members of `ops` as this library's table, for verbs_set_ops(). */
void verbs_abi_table(const struct verbs_abi *abi, const struct verbs_ops *ops,
		     verbs_fn table[VERBS_MAX_SLOTS]);

/* Reads the ops that a context has now, libibverbs' own "not supported" ones among them. */
void verbs_abi_current(const struct verbs_abi *abi, struct ibv_context *context,
		       struct verbs_ops *ops);

/*
 * What a provider calls to register a dma-buf. `mr` is the start of its struct verbs_mr. Older
 * releases have no `driver`, and on both machines an argument too many is ignored. This is not
 * checked; tests/abi/traced.sh runs it on each release.
 */
#define VERBS_REG_DMABUF_COMMAND "ibv_cmd_reg_dmabuf_mr"
typedef int verbs_reg_dmabuf_command_fn(struct ibv_pd *pd, uint64_t offset, size_t length,
					uint64_t iova, int fd, int access, struct ibv_mr *mr,
					void *driver);
