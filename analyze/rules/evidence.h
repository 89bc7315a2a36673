/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Questions that several rules ask of the model. */
#pragma once

#include "analyze/model/addresses.h"
#include "analyze/rules/findings.h"

struct diagnosis;

/* The status of a failed completion; IBV_WC_SUCCESS for any other incident. */
static inline uint8_t incident_status(const struct incident *incident)
{
	return incident->event.type == EV_COMPLETION ? incident->event.as.completion.status :
						       IBV_WC_SUCCESS;
}

/* Whether it is a QP's completion with that status. */
static inline bool incident_is(const struct incident *incident, enum ibv_wc_status status)
{
	return incident->qp && incident_status(incident) == status;
}

/* Whether a request got no answer: its retries ran out, or on EFA its time. */
static inline bool incident_is_unanswered(const struct incident *incident)
{
	return incident_is(incident, IBV_WC_RETRY_EXC_ERR) ||
	       incident_is(incident, IBV_WC_RESP_TIMEOUT_ERR);
}

/* Whether a send ends so that cannot leave its port. Devices differ in what they give for that. */
static inline bool incident_fits_dead_path(const struct incident *incident)
{
	return incident_is_unanswered(incident) || incident_is(incident, IBV_WC_WR_FLUSH_ERR) ||
	       incident_is(incident, IBV_WC_GENERAL_ERR) ||
	       (incident_is(incident, IBV_WC_LOC_QP_OP_ERR) && incident->queue == EV_QUEUE_SEND);
}

/* Whether a request to a peer that is gone ends so. On EFA the peer's device still answers. */
static inline bool incident_fits_departure(const struct incident *incident)
{
	if (incident_is_unanswered(incident) || incident_is(incident, IBV_WC_REM_ABORT_ERR))
		return true;
	return (incident_is(incident, IBV_WC_REM_INV_RD_REQ_ERR) ||
		incident_is(incident, IBV_WC_REM_ACCESS_ERR) ||
		incident_is(incident, IBV_WC_REM_OP_ERR)) &&
	       qp_is_srd(incident->qp);
}

static inline bool incident_is_event(const struct incident *incident, enum ibv_event_type type)
{
	return incident->event.type == EV_ASYNC_EVENT &&
	       incident->event.as.async_event.event_type == type;
}

/* The refused post, or NULL for any other incident. */
static inline const struct ev_post_failed *incident_refusal(const struct incident *incident)
{
	return incident->event.type == EV_POST_FAILED ? &incident->event.as.post_failed : NULL;
}

/* The attributes of a failed ibv_modify_qp, or NULL for any other incident. */
static inline const struct ev_modify_qp *incident_modify(const struct incident *incident)
{
	return incident->event.type == EV_MODIFY_QP ? &incident->event.as.modify_qp : NULL;
}

/* Whether its address names a source GID that the port, which did answer a query, lacked. */
static inline bool modify_has_empty_gid(const struct ev_modify_qp *e)
{
	return e->attr.attr_mask & IBV_QP_AV && e->attr.av.is_global && e->local.port_state &&
	       !gid_is_known(&e->local.sgid);
}

/* Devices differ in which of these they give for a request that is wrong at its own end. */
static inline bool status_is_local(uint8_t status)
{
	return status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_QP_OP_ERR ||
	       status == IBV_WC_LOC_PROT_ERR || status == IBV_WC_LOC_ACCESS_ERR;
}

/* And in which of these for one that the peer turns down. */
static inline bool status_is_remote(uint8_t status)
{
	return status == IBV_WC_REM_INV_REQ_ERR || status == IBV_WC_REM_ACCESS_ERR ||
	       status == IBV_WC_REM_OP_ERR;
}

static inline uint32_t mtu_bytes(uint8_t mtu)
{
	return mtu >= IBV_MTU_256 && mtu <= IBV_MTU_4096 ? 128U << mtu : 0;
}

/* The peer, if this QP is also its peer. */
static inline const struct qp *qp_partner(const struct qp *qp)
{
	return qp->peer && qp->peer->peer == qp ? qp->peer : NULL;
}

static inline bool process_records(const struct process *process, enum ev_type type)
{
	return process->pub.host->records[type];
}

/* Whether a control call of the process may be missing from the trace. */
bool control_is_lost(const struct process *process);

/* Whether its tallies had ceased by then, so that LTTng may no longer have been recording it. */
static inline bool process_is_silent(const struct process *process, int64_t time)
{
	return process->silent.end && process->silent.begin < time;
}

/* Whether the program drives the QP's states; on iWARP the kernel does. */
bool qp_states_are_seen(const struct qp *qp);

/* When it entered RTR, or else when it was first seen. */
int64_t qp_connected_at(const struct qp *qp);

/* When it ended, or else when its host's recording did; or when its process fell silent. */
int64_t qp_last_seen(const struct qp *qp);

/* When the failed request was posted; failing that, when it completed. */
int64_t incident_began(const struct incident *incident);

/* How long the QP goes on retrying a send that gets no answer; 0 if for ever or not known. */
int64_t retry_budget(const struct qp *qp);

/* When the peer stopped answering for reasons of its own, in time to cause this failure; or 0. */
int64_t peer_departure(const struct incident *incident);

/* The last sign of life of a peer whose tallies ceased before this failure; or 0. */
int64_t peer_last_sign(const struct incident *incident);

/* A failed call is an error unless the program got over it. */
enum severity call_severity(const struct incident *incident);

/* These add to the latest finding. */

/* Blames the process that made the failed call or post, unless it got over that. */
void blame_caller(struct diagnosis *d, const struct incident *incident);
/* That it follows from the peer's going at `time`: its end, its move to ERR, or its failure. */
void follow_departure(struct diagnosis *d, const struct qp *peer, int64_t time);
/* That the call was repeated, or retried with success. */
void say_retries(struct diagnosis *d, const struct incident *incident);
/* Why the failed request is not surely known, if it is not. */
void doubt_request(struct diagnosis *d, const struct incident *incident);
/* What to record next time, as the advice. */
void advise_recording(struct diagnosis *d, const struct incident *incident);
