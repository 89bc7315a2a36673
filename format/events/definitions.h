/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The events and their fields: the one definition that the writer, the reader and the manual's
 * check all use. events.h turns these lists into structs, and events.c into tables.
 *
 * A released name keeps its meaning for good. Fields and events may be added; the reader finds
 * fields by name, and gives 0 for one that an older trace lacks.
 *
 * F(TYPE, name) is a field. G(layout, member, "prefix") nests another layout, whose fields appear
 * in the trace under the prefix.
 *
 * `context`, `pd`, `mr`, `mw`, `cq`, `srq`, `wq`, `xrcd` and `qp` are serial numbers, counted for
 * each kind of object in a process from 1 and never reused; 0 is none or unknown. An AH is known
 * by its address.
 *
 * `echo` is 1 where the same recording also gets this fact from another event: from a packed
 * batch, or from `completion` in the case of `completion_error`.
 */
#pragma once

/* clang-format off */

/* Shared by several events */

/*
 * The event is written when the call returns. `ret` is 0 or an errno value. For `caller`, see
 * call_site in memory_definitions.h.
 */
#define EV_LAYOUT_call(F, G) F(U64, duration_ns) F(S32, ret) F(U32, tid) F(X64, caller)

#define EV_LAYOUT_av(F, G) \
	F(GID, dgid) F(X32, flow_label) F(U16, dlid) F(U8, sl) F(U8, src_path_bits) \
	F(U8, static_rate) F(U8, is_global) F(U8, ah_port_num) F(U8, sgid_index) F(U8, hop_limit) \
	F(U8, traffic_class)

#define EV_LAYOUT_caps(F, G) \
	F(U32, max_send_wr) F(U32, max_recv_wr) F(U32, max_send_sge) F(U32, max_recv_sge) \
	F(U32, max_inline_data)

/* Our own end of a path, as the device gave it. All is 0 where that is not known. */
#define EV_LAYOUT_local(F, G) \
	F(GID, sgid) F(U16, lid) F(GID_TYPE, gid_type) F(MTU, active_mtu) \
	F(LINK_LAYER, link_layer) F(PORT_STATE, port_state)

/* The data path. `length` is the sum over all SGEs; `addr` and `lkey` are the first one's. */

/*
 * `rkey` is also the key that an invalidation names or a bind makes. `ah`, `remote_qpn` and
 * `remote_qkey` are a datagram's destination; for XRC, `remote_qpn` is the remote SRQ's number.
 */
#define EV_LAYOUT_post_send(F, G) \
	F(X64, wr_id) F(X64, addr) F(X64, remote_addr) F(X64, ah) F(U32, qp_num) F(U32, length) \
	F(X32, lkey) F(X32, rkey) F(U32, remote_qpn) F(X32, remote_qkey) F(U16, num_sge) \
	F(WR_OPCODE, opcode) F(X8, send_flags) F(U8, echo)

/* To an SRQ, `qp_num` is 0. To a WQ, it is the WQ's number. */
#define EV_LAYOUT_post_recv(F, G) \
	F(X64, wr_id) F(X64, addr) F(U32, qp_num) F(U32, length) F(X32, lkey) F(U32, srq) \
	F(U32, wq) F(U16, num_sge) F(U8, echo)

/* Each SGE of a request that has several, right after its post. */
#define EV_LAYOUT_post_sge(F, G) \
	F(X64, wr_id) F(X64, addr) F(U32, qp_num) F(U32, length) F(X32, lkey) F(U32, srq) \
	F(U16, index) F(QUEUE, queue) F(U8, echo)

/*
 * The call held `batch` requests, and `index` is the place of the one shown, or EV_UNKNOWN if the
 * provider did not say: then it is the first that exceeds the QP's capacities, else the first.
 * The last `retracted` posts that this thread recorded for the queue were not accepted.
 */
#define EV_LAYOUT_post_failed(F, G) \
	G(post_send, wr, "") F(S32, ret) F(U32, srq) F(U32, wq) F(U32, batch) F(U32, index) \
	F(U32, retracted) F(QUEUE, queue) F(U32, tid) F(X64, caller)

#define EV_LAYOUT_post_abort(F, G) F(U32, qp_num) F(U32, retracted)

/*
 * `qp_num`, `byte_len` and `src_qp` are EV_UNKNOWN where an extended CQ cannot give them. With an
 * error status, `opcode` is EV_NO_OPCODE and `byte_len`, `src_qp` and `wc_flags` are 0.
 */
#define EV_LAYOUT_completion(F, G) \
	F(X64, wr_id) F(U32, qp_num) F(U32, byte_len) F(X32, vendor_err) F(U32, cq) F(U32, src_qp) \
	F(X32, wc_flags) F(WC_STATUS, status) F(WC_OPCODE, opcode) F(U8, echo)

#define EV_LAYOUT_notify(F, G) F(U32, cq) F(U8, solicited_only) F(U8, echo)
#define EV_LAYOUT_cq_event(F, G) F(U32, cq) F(U8, echo)

/* A poll that returned an error, and so no completion. */
#define EV_LAYOUT_poll_failed(F, G) F(U32, cq) F(S32, ret)

/*
 * Data-path records in bulk; see packed.h. For `nesting` and `skip`, see trace/core/ring.[ch].
 * `records` is format 1's, and is now empty, so that a reader of that format finds nothing to
 * misread. The records in `deltas` use no more than the first `slots` slots.
 */
#define EV_LAYOUT_batch(F, G) \
	F(U64, first) F(U64, counter0) F(U64, clock0) F(U64, counter1) F(U64, clock1) F(U32, tid) \
	F(U32, count) F(U8, nesting) F(BLOB, records) F(U16, skip) F(U16, slots) F(X64, check) \
	F(BLOB, deltas)

/* Processes and devices */

/*
 * Opens every state dump. `start_ticks` is the start time from /proc, which tells apart processes
 * with one PID. `rank` is the MPI or Slurm rank, or -1, of `world_size` ranks, or 0. No memlock
 * limit is UINT64_MAX.
 */
#define EV_LAYOUT_process(F, G) \
	F(U64, start_ticks) F(U64, memlock_limit) F(U32, format) F(U32, ppid) F(U32, uid) \
	F(S32, rank) F(U32, world_size) F(STRING, comm) F(STRING, host)

/* Closes a state dump. A process has one dump, and one process_exit, for each provider. */
#define EV_LAYOUT_state_end(F, G) F(U32, objects)
#define EV_LAYOUT_process_exit(F, G) F(U64, packed_records)

/*
 * What the process has put into this recording in this `series` of counts: `data` events (requests,
 * stages and shm's), `batches` and `other` events, tallies apart. LTTng had no room for the refused
 * ones, and `dropped` records never got into a batch. `requests` is 1 if the recording takes its
 * work requests. The next tally is due in `next_ms`. `event_types` is the writer's EV_TYPES.
 */
#define EV_LAYOUT_tally(F, G) \
	F(U64, data) F(U64, batches) F(U64, other) F(U64, refused_data) F(U64, refused_batches) \
	F(U64, refused_other) F(U64, dropped) F(U32, next_ms) F(U16, series) F(U16, event_types) \
	F(TALLY_REASON, reason) F(U8, requests)

#define EV_LAYOUT_device(F, G) \
	F(X64, node_guid) F(U64, max_mr_size) F(U32, context) F(X32, vendor_id) \
	F(U32, vendor_part_id) F(X32, device_cap_flags) F(U32, max_qp) F(U32, max_qp_wr) \
	F(U32, max_sge) F(U32, max_sge_rd) F(U32, max_cq) F(U32, max_cqe) F(U32, max_mr) \
	F(U32, max_pd) F(U32, max_qp_rd_atom) F(U32, max_qp_init_rd_atom) F(U32, max_ah) \
	F(U32, max_srq) F(U32, max_srq_wr) F(U32, max_srq_sge) F(U8, atomic_cap) F(U8, ports) \
	F(TRANSPORT, transport) F(STRING, fw_ver)
#define EV_LAYOUT_close_device(F, G) F(U32, context) G(call, call, "")

/* Each port and its first GIDs follow open_device and state_device. */
#define EV_LAYOUT_port(F, G) \
	F(U32, max_msg_sz) F(U32, gid_tbl_len) F(U16, lid) F(U16, sm_lid) F(U8, port) F(U8, lmc) \
	F(PORT_STATE, state) F(LINK_LAYER, link_layer) F(MTU, max_mtu) F(MTU, active_mtu) \
	F(U8, active_width) F(U8, active_speed)
#define EV_LAYOUT_gid(F, G) F(GID, gid) F(U32, index) F(U8, port) F(GID_TYPE, gid_type)

#define EV_LAYOUT_async_event(F, G) \
	F(U32, qp_num) F(U32, cq) F(U32, srq) F(U32, wq) F(U8, port) F(EVENT_TYPE, event_type)

/* Memory. A parent domain has the number of the PD that it extends. */

#define EV_LAYOUT_pd(F, G) F(U32, pd) F(U32, context)
#define EV_LAYOUT_pd_call(F, G) G(pd, pd, "") G(call, call, "")

/* `iova` is the address by which work requests name the region's first byte. */
#define EV_LAYOUT_mr(F, G) \
	F(X64, addr) F(U64, length) F(X64, iova) F(U32, mr) F(U32, pd) F(X32, lkey) F(X32, rkey) \
	F(X32, access) F(MR_KIND, kind)
/* `registered` is the bytes of ordinary MRs before this call. The limit is 0 unless it failed. */
#define EV_LAYOUT_reg_mr(F, G) \
	G(mr, mr, "") F(U64, registered) F(U64, memlock_limit) G(call, call, "")
/* The region as it is to be afterwards. */
#define EV_LAYOUT_rereg_mr(F, G) G(mr, mr, "") F(X32, flags) G(call, call, "")
#define EV_LAYOUT_mr_call(F, G) G(mr, mr, "") G(call, call, "")

#define EV_LAYOUT_mw(F, G) F(U32, mw) F(U32, pd) F(X32, rkey) F(U8, mw_type)
#define EV_LAYOUT_mw_call(F, G) G(mw, mw, "") G(call, call, "")
/* Comes with the post_send of the bind. */
#define EV_LAYOUT_bind_mw(F, G) \
	F(X64, wr_id) F(X64, addr) F(U64, length) F(U32, mw) F(U32, mr) F(U32, qp_num) \
	F(X32, rkey) F(X32, access)

/* Queues */

#define EV_LAYOUT_cq(F, G) \
	F(X64, wc_flags) F(U32, cq) F(U32, context) F(S32, asked_cqe) F(S32, cqe) \
	F(S32, comp_vector) F(X32, flags) F(U8, has_channel) F(U8, extended) F(ORIGIN, origin)
#define EV_LAYOUT_cq_call(F, G) G(cq, cq, "") G(call, call, "")

#define EV_LAYOUT_srq(F, G) \
	F(U32, srq) F(U32, pd) F(U32, xrcd) F(U32, cq) F(U32, srq_num) F(U32, asked_max_wr) \
	F(U32, asked_max_sge) F(U32, max_wr) F(U32, max_sge) F(U32, srq_limit) F(SRQ_TYPE, srq_type)
#define EV_LAYOUT_srq_call(F, G) G(srq, srq, "") G(call, call, "")

#define EV_LAYOUT_wq(F, G) \
	F(U32, wq) F(U32, wq_num) F(U32, pd) F(U32, cq) F(U32, max_wr) F(U32, max_sge) F(U8, state)
#define EV_LAYOUT_wq_call(F, G) G(wq, wq, "") G(call, call, "")

#define EV_LAYOUT_ah(F, G) F(X64, ah) F(U32, pd) G(av, av, "")
#define EV_LAYOUT_ah_call(F, G) G(ah, ah, "") G(call, call, "")

#define EV_LAYOUT_xrcd(F, G) F(U32, xrcd) F(U32, context) F(X32, oflags)
#define EV_LAYOUT_xrcd_call(F, G) G(xrcd, xrcd, "") G(call, call, "")

/* An adopted QP was made by a provider's own call, and its create_qp precedes its first modify. */
#define EV_LAYOUT_qp(F, G) \
	F(X64, send_ops_flags) F(U32, qp) F(U32, qp_num) F(U32, context) F(U32, pd) \
	F(U32, send_cq) F(U32, recv_cq) F(U32, srq) F(U32, xrcd) G(caps, cap, "") \
	G(caps, asked, "asked_") F(QP_TYPE, qp_type) F(U8, sq_sig_all) F(ORIGIN, origin)
#define EV_LAYOUT_create_qp(F, G) G(qp, qp, "") G(call, call, "")
#define EV_LAYOUT_destroy_qp(F, G) F(U32, qp) F(U32, qp_num) G(call, call, "")

/* What `attr_mask` does not name is 0. */
#define EV_LAYOUT_qp_attr(F, G) \
	F(X32, attr_mask) F(X32, qkey) F(U32, rq_psn) F(U32, sq_psn) F(U32, dest_qp_num) \
	F(X32, qp_access_flags) F(U32, rate_limit) F(U16, pkey_index) F(U16, alt_pkey_index) \
	F(QP_STATE, qp_state) F(QP_STATE, cur_qp_state) F(MTU, path_mtu) F(U8, path_mig_state) \
	F(U8, en_sqd_async_notify) F(U8, port_num) F(U8, max_rd_atomic) F(U8, max_dest_rd_atomic) \
	F(U8, min_rnr_timer) F(U8, timeout) F(U8, retry_cnt) F(U8, rnr_retry) F(U8, alt_port_num) \
	F(U8, alt_timeout) G(av, av, "") G(av, alt, "alt_") G(caps, cap, "new_")
/* `local` is given with IBV_QP_AV or IBV_QP_PORT; its GID only with a global AV. */
#define EV_LAYOUT_modify_qp(F, G) \
	F(U32, qp) F(U32, qp_num) F(QP_STATE, old_state) G(qp_attr, attr, "") G(local, local, "") \
	G(call, call, "")
/* `attr` sums up every modify since the last reset; `local` is as it was when they were made. */
#define EV_LAYOUT_state_qp(F, G) G(qp, qp, "") G(qp_attr, attr, "") G(local, local, "")
/* The local end, queried again right after a QP's first error completion. */
#define EV_LAYOUT_qp_path(F, G) F(U32, qp) F(U32, qp_num) G(local, local, "")

#define EV_LAYOUT_mcast(F, G) F(U32, qp_num) F(GID, gid) F(U16, lid) G(call, call, "")

/* clang-format on */

#include "format/events/cm_definitions.h"
#include "format/events/digest_definitions.h"
#include "format/events/direct_definitions.h"
#include "format/events/host_definitions.h"
#include "format/events/memory_definitions.h"
#include "format/events/profile_definitions.h"
#include "format/events/progress_definitions.h"
#include "format/events/shm_definitions.h"

/* clang-format off */

/* Every layout, each after those that it nests. */
#define EV_LAYOUTS(X) \
	X(call) X(av) X(caps) X(local) X(post_send) X(post_recv) X(post_sge) X(post_failed) \
	X(post_abort) X(completion) X(notify) X(cq_event) X(poll_failed) X(batch) X(process) \
	X(state_end) X(process_exit) X(tally) X(device) X(close_device) X(port) X(gid) X(async_event) X(pd) \
	X(pd_call) X(mr) X(reg_mr) X(rereg_mr) X(mr_call) X(mw) X(mw_call) X(bind_mw) X(cq) \
	X(cq_call) X(srq) X(srq_call) X(wq) X(wq_call) X(ah) X(ah_call) X(xrcd) X(xrcd_call) X(qp) \
	X(create_qp) X(destroy_qp) X(qp_attr) X(modify_qp) X(state_qp) X(qp_path) X(mcast) \
	EV_HOST_LAYOUTS(X) EV_PROFILE_LAYOUTS(X) EV_SHM_LAYOUTS(X) EV_PROGRESS_LAYOUTS(X) \
	EV_CM_LAYOUTS(X) EV_MEMORY_LAYOUTS(X) EV_DIRECT_LAYOUTS(X) EV_DIGEST_LAYOUTS(X)

/* Every event: X(CONSTANT, name, layout, class). */
#define EV_EVENTS(X) \
	X(POST_SEND, post_send, post_send, DATA) \
	X(POST_RECV, post_recv, post_recv, DATA) \
	X(POST_SGE, post_sge, post_sge, DATA) \
	X(COMPLETION, completion, completion, DATA) \
	X(REQ_NOTIFY_CQ, req_notify_cq, notify, DATA) \
	X(CQ_EVENT, cq_event, cq_event, DATA) \
	X(BATCH, batch, batch, PACKED) \
	X(POST_FAILED, post_failed, post_failed, FAULT) \
	X(POST_ABORT, post_abort, post_abort, FAULT) \
	X(POLL_FAILED, poll_failed, poll_failed, FAULT) \
	X(COMPLETION_ERROR, completion_error, completion, FAULT) \
	X(QP_PATH, qp_path, qp_path, FAULT) \
	X(ASYNC_EVENT, async_event, async_event, CONTROL) \
	X(OPEN_DEVICE, open_device, device, CONTROL) \
	X(CLOSE_DEVICE, close_device, close_device, CONTROL) \
	X(PORT, port, port, CONTROL) \
	X(GID, gid, gid, CONTROL) \
	X(ALLOC_PD, alloc_pd, pd_call, CONTROL) \
	X(DEALLOC_PD, dealloc_pd, pd_call, CONTROL) \
	X(REG_MR, reg_mr, reg_mr, CONTROL) \
	X(REREG_MR, rereg_mr, rereg_mr, CONTROL) \
	X(DEREG_MR, dereg_mr, mr_call, CONTROL) \
	X(ALLOC_MW, alloc_mw, mw_call, CONTROL) \
	X(DEALLOC_MW, dealloc_mw, mw_call, CONTROL) \
	X(BIND_MW, bind_mw, bind_mw, CONTROL) \
	X(CREATE_CQ, create_cq, cq_call, CONTROL) \
	X(RESIZE_CQ, resize_cq, cq_call, CONTROL) \
	X(DESTROY_CQ, destroy_cq, cq_call, CONTROL) \
	X(CREATE_SRQ, create_srq, srq_call, CONTROL) \
	X(MODIFY_SRQ, modify_srq, srq_call, CONTROL) \
	X(DESTROY_SRQ, destroy_srq, srq_call, CONTROL) \
	X(CREATE_WQ, create_wq, wq_call, CONTROL) \
	X(MODIFY_WQ, modify_wq, wq_call, CONTROL) \
	X(DESTROY_WQ, destroy_wq, wq_call, CONTROL) \
	X(CREATE_AH, create_ah, ah_call, CONTROL) \
	X(DESTROY_AH, destroy_ah, ah_call, CONTROL) \
	X(OPEN_XRCD, open_xrcd, xrcd_call, CONTROL) \
	X(CLOSE_XRCD, close_xrcd, xrcd_call, CONTROL) \
	X(CREATE_QP, create_qp, create_qp, CONTROL) \
	X(MODIFY_QP, modify_qp, modify_qp, CONTROL) \
	X(DESTROY_QP, destroy_qp, destroy_qp, CONTROL) \
	X(ATTACH_MCAST, attach_mcast, mcast, CONTROL) \
	X(DETACH_MCAST, detach_mcast, mcast, CONTROL) \
	X(PROCESS_EXIT, process_exit, process_exit, CONTROL) \
	X(TALLY, tally, tally, TALLY) \
	X(STATE_PROCESS, state_process, process, STATE) \
	X(STATE_DEVICE, state_device, device, STATE) \
	X(STATE_PD, state_pd, pd, STATE) \
	X(STATE_MR, state_mr, mr, STATE) \
	X(STATE_MW, state_mw, mw, STATE) \
	X(STATE_XRCD, state_xrcd, xrcd, STATE) \
	X(STATE_CQ, state_cq, cq, STATE) \
	X(STATE_SRQ, state_srq, srq, STATE) \
	X(STATE_WQ, state_wq, wq, STATE) \
	X(STATE_AH, state_ah, ah, STATE) \
	X(STATE_QP, state_qp, state_qp, STATE) \
	X(STATE_END, state_end, state_end, STATE) \
	EV_HOST_EVENTS(X) EV_PROFILE_EVENTS(X) EV_SHM_EVENTS(X) EV_PROGRESS_EVENTS(X) \
	EV_CM_EVENTS(X) EV_MEMORY_EVENTS(X) EV_DIRECT_EVENTS(X) EV_DIGEST_EVENTS(X)

/* clang-format on */
