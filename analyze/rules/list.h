/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Every rule, in the order of precedence: in each round, the first that accounts for an incident
 * has it. So a rule stands before those that would give a vaguer account of the same failure.
 * diagnosis.c includes this list twice, to declare the rules and to put them in an array.
 */

/* A failure that was asked for is no one's mistake. */
RULE(injected)

/* Mistakes that the recorded state shows. */
RULE(fork_misuse)
RULE(stale_mr)
RULE(buffer_reused)
RULE(cq_overrun)
RULE(address_mismatch)
RULE(not_ready)
RULE(psn_mismatch)
RULE(qkey_mismatch)
RULE(wr_over_cap)
RULE(dma_path)
RULE(bad_lkey)
RULE(bad_rkey)
RULE(misaligned_atomic)
RULE(recv_too_small)
RULE(rnr_exhausted)
RULE(rnr_stall)
RULE(leak)
RULE(memlock)
RULE(rd_atomic)
RULE(mtu_mismatch)
RULE(mtu_over_port)
RULE(sq_full)

/* The failures that follow from a death or a hang in a job. */
RULE(rank_died)

/* Why a request got no answer: first the peer, then the path, and then only what was seen. */
RULE(peer_gone)
RULE(port_down)
RULE(gid_stale)
RULE(fabric_errors)
RULE(fabric_congestion)
RULE(no_receive)
RULE(timeout_too_short)
RULE(never_reached)
RULE(connection_lost)

/* Connections of rdma_cm that did not come about, and calls that never returned. */
RULE(cm_unresolved)
RULE(cm_rejected)
RULE(cm_unreachable)
RULE(cm_call_failed)
RULE(blocked_call)

/* Any other failed call, and jobs and sends that never ended. */
RULE(devx_refused)
RULE(call_rejected)
RULE(missed_wakeup)
RULE(hang)
RULE(stuck)

/* A job that works, but slowly. */
RULE(slow_path)
RULE(straggler)

/* What the trace lacks. */
RULE(missing_events)
RULE(lost_events)
RULE(unseen_data_path)
RULE(unconfirmed_events)

/* It takes every incident that is left, so it stays last. */
RULE(completion_error)
