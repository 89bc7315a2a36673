/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What libibverbs calls. On objects that a child has inherited by fork(), the calls that destroy
 * do nothing and succeed, and the others fail with EIO.
 */
#pragma once

#include "providers/shm/objects.h"

/*
 * library.c: the function that code at `caller` would reach if we were not preloaded, or NULL.
 * `version` is NULL for a function that has only one.
 */
void *library_function(const char *name, const char *version, const void *caller);
/*
 * Our function, if code at `caller` would find in `scope` the one of libibverbs that it displaces.
 * Otherwise NULL.
 */
void *library_substitute(void *scope, const char *name, const char *version, const void *caller);
/* For a function of ours that the program calls. */
#define NEXT(function, version) \
	((__typeof__(&(function)))library_function(#function, version, __builtin_return_address(0)))

/*
 * device.c: the device, for the libibverbs that holds the address `library`. If that one cannot
 * have it, says why on standard error, once, and returns NULL.
 */
struct ibv_device *shm_device_get(const void *library);
size_t shm_port_attr_size(void);
bool shm_owns(const struct ibv_device *device);
/* Waits until the program has acknowledged the events that it has read for an object. */
void await_acknowledged(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *completed,
			uint32_t raised);

/* query.c */
int shm_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size);
int shm_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
int shm_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

/* pd.c */
struct ibv_pd *shm_alloc_pd(struct ibv_context *context);
int shm_dealloc_pd(struct ibv_pd *pd);
struct ibv_ah *shm_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int shm_destroy_ah(struct ibv_ah *ah);

/* mr.c */
struct ibv_mr *shm_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
int shm_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access);
int shm_dereg_mr(struct ibv_mr *mr);

/* cq.c */
struct ibv_comp_channel *shm_create_comp_channel(struct ibv_context *context);
int shm_destroy_comp_channel(struct ibv_comp_channel *channel);
struct ibv_cq *shm_create_cq(struct ibv_context *context, int cqe, struct ibv_comp_channel *channel,
			     int vector);
struct ibv_cq_ex *shm_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
int shm_resize_cq(struct ibv_cq *cq, int cqe);
int shm_destroy_cq(struct ibv_cq *cq);
int shm_req_notify_cq(struct ibv_cq *cq, int solicited_only);
void shm_cq_event(struct ibv_cq *cq);

/* cq_poll.c */
int shm_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);

/* recv_queue.c */
struct ibv_srq *shm_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *shm_create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *attr);
int shm_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int shm_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);
int shm_destroy_srq(struct ibv_srq *srq);
int shm_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int shm_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* qp.c, qp_state.c */
struct ibv_qp *shm_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *shm_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int shm_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init);
int shm_destroy_qp(struct ibv_qp *qp);
int shm_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);

/* post.c */
int shm_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
