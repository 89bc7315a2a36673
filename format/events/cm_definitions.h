/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events of rdma_cm, and of calls that have not returned. See definitions.h. */
#pragma once

/* clang-format off */

/* Of the private data, only its length is recorded. */
#define EV_LAYOUT_cm_param(F, G) \
	F(U32, qp_num) F(U8, responder_resources) F(U8, initiator_depth) F(U8, retry_count) \
	F(U8, rnr_retry_count) F(U8, flow_control) F(U8, uses_srq) F(U8, private_data_len)

/*
 * Every event of an ID carries all that is known of it. So it can be understood when a ring has
 * overwritten the earlier ones, and when one thread reads an answer before another has recorded the
 * question. `cm_id` and `listener` are serial numbers. `own` is what this end gave to rdma_connect()
 * or rdma_accept(), and `peer` is what came from the other end. `event_type` and `status` are of
 * the latest CM event that the program has read, if `events` is not 0.
 */
#define EV_LAYOUT_cm_id(F, G) \
	F(X64, node_guid) F(U32, cm_id) F(U32, listener) F(U32, events) F(S32, status) \
	F(CM_EVENT, event_type) F(CM_STATE, state) F(CM_SPACE, port_space) F(U16, local_port) \
	F(U16, remote_port) F(STRING, local_addr) F(STRING, remote_addr) G(cm_param, own, "") \
	G(cm_param, peer, "peer_")

#define EV_LAYOUT_cm_call(F, G) G(cm_id, id, "") G(call, call, "")
#define EV_LAYOUT_cm_listen(F, G) G(cm_id, id, "") G(call, call, "") F(U32, backlog)
#define EV_LAYOUT_cm_resolve(F, G) G(cm_id, id, "") G(call, call, "") F(U32, timeout_ms)
#define EV_LAYOUT_cm_reject(F, G) G(cm_id, id, "") G(call, call, "") F(U32, reason)
#define EV_LAYOUT_cm_option(F, G) \
	G(cm_id, id, "") G(call, call, "") F(U32, level) F(U32, optname) F(U32, value)
#define EV_LAYOUT_cm_join(F, G) G(cm_id, id, "") G(call, call, "") F(STRING, group)

/*
 * A call that has been in progress for `waited_ns`. `serial` counts such calls in a process. With
 * `sleeps`, waiting is its purpose. The counts are of the object's events that the program has read
 * and not acknowledged. They are negative if it has acknowledged too many.
 */
#define EV_LAYOUT_call_pending(F, G) \
	F(U64, waited_ns) F(X64, caller) F(U32, serial) F(U32, tid) F(U32, qp_num) F(U32, cq) \
	F(U32, srq) F(U32, wq) F(U32, cm_id) \
	F(S32, unacked_cq_events) F(S32, unacked_async_events) \
	F(S32, unacked_cm_events) F(U8, sleeps) F(STRING, function)
#define EV_LAYOUT_call_resumed(F, G) F(U64, waited_ns) F(U32, serial) F(U32, tid)

#define EV_CM_LAYOUTS(X) \
	X(cm_param) X(cm_id) X(cm_call) X(cm_listen) X(cm_resolve) X(cm_reject) X(cm_option) \
	X(cm_join) X(call_pending) X(call_resumed)

#define EV_CM_EVENTS(X) \
	X(CM_CREATE_ID, cm_create_id, cm_call, CM) \
	X(CM_DESTROY_ID, cm_destroy_id, cm_call, CM) \
	X(CM_BIND_ADDR, cm_bind_addr, cm_call, CM) \
	X(CM_LISTEN, cm_listen, cm_listen, CM) \
	X(CM_RESOLVE_ADDR, cm_resolve_addr, cm_resolve, CM) \
	X(CM_RESOLVE_ROUTE, cm_resolve_route, cm_resolve, CM) \
	X(CM_CONNECT, cm_connect, cm_call, CM) \
	X(CM_ACCEPT, cm_accept, cm_call, CM) \
	X(CM_ESTABLISH, cm_establish, cm_call, CM) \
	X(CM_REJECT, cm_reject, cm_reject, CM) \
	X(CM_DISCONNECT, cm_disconnect, cm_call, CM) \
	X(CM_SET_OPTION, cm_set_option, cm_option, CM) \
	X(CM_JOIN_MULTICAST, cm_join_multicast, cm_join, CM) \
	X(CM_MIGRATE_ID, cm_migrate_id, cm_call, CM) \
	X(CM_EVENT, cm_event, cm_id, CM) \
	X(CM_ADDRESS, cm_address, cm_id, CM) \
	X(STATE_CM_ID, state_cm_id, cm_id, STATE) \
	X(CALL_PENDING, call_pending, call_pending, CONTROL) \
	X(CALL_RESUMED, call_resumed, call_resumed, CONTROL)

/* clang-format on */
