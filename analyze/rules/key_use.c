// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/key_use.h"

#include "analyze/rules/evidence.h"

static const struct region *next_region(const struct key_use *use, const struct region *region)
{
	return use->remote ? region->same_rkey : region->same_lkey;
}

/* Keys are reused: the region meant is the latest that was registered in time. */
static const struct region *find_region(const struct key_use *use)
{
	const struct region *region = regions_with_key(use->owner->device, use->key, use->remote);
	const struct region *best = NULL;

	for (; region; region = next_region(use, region))
		if (region->registered <= use->until &&
		    (!best || region->registered > best->registered ||
		     (region->registered == best->registered && !region->released)))
			best = region;
	return best;
}

static bool in_range(const struct key_use *use)
{
	const struct ev_mr *mr = &use->region->mr;
	uint64_t offset = use->addr - mr->iova;

	return mr->kind == EV_MR_NULL || (use->addr >= mr->iova && offset <= mr->length &&
					  use->length <= mr->length - offset);
}

static enum flaw find_flaw(struct key_use *use)
{
	const struct region *region = use->region = find_region(use);

	if (use->remote && qp_has(use->owner, IBV_QP_ACCESS_FLAGS) &&
	    qp_states_are_seen(use->owner) && !(use->owner->pub.attr.qp_access_flags & use->access))
		return FLAW_QP_ACCESS;
	if (!use->length)
		return FLAW_UNTOLD;
	if (!region)
		return process_records(use->owner->process, EV_REG_MR) ? FLAW_UNKNOWN_KEY :
									 FLAW_UNTOLD;
	if (region->released && use->doubt >= 0 &&
	    region->released + use->doubt < use->suspect->request.posted)
		return FLAW_RELEASED;
	if (use->pd && region->mr.pd && use->pd != region->mr.pd)
		return FLAW_PD;
	if (region->mr.kind == EV_MR_UMR)
		return FLAW_UNTOLD;
	if (!in_range(use))
		return FLAW_RANGE;
	if (use->access & ~region->mr.access && region->mr.kind != EV_MR_IMPORTED &&
	    region->mr.kind != EV_MR_NULL)
		return FLAW_ACCESS;
	if (region->released && region->released < use->until)
		return FLAW_RELEASED;
	return control_is_lost(use->owner->process) ? FLAW_UNTOLD : FLAW_NONE;
}

/* Keeps the more telling of two uses. */
static void weigh(struct key_use *worst, struct key_use use)
{
	use.flaw = use.flaw ? use.flaw : find_flaw(&use);
	if (!worst->suspect || (worst->flaw < FLAW_RELEASED && use.flaw > worst->flaw))
		*worst = use;
}

static void weigh_lkeys(struct key_use *worst, const struct incident *incident,
			const struct suspect *suspect)
{
	const struct model_request *request = &suspect->request;
	const struct qp *qp = incident->qp;
	bool send = suspect->queue == EV_QUEUE_SEND;
	struct key_use use = {
		.suspect = suspect,
		.owner = qp,
		.key = request->lkey,
		.addr = request->addr,
		.length = request->length,
		.access = !send || opcode_reads(request->opcode) ? IBV_ACCESS_LOCAL_WRITE : 0,
		.pd = !send && qp->srq ? qp->srq->pd : qp->pub.info.pd,
		.until = incident->event.time,
	};

	if (!request->num_sge || request->send_flags & IBV_SEND_INLINE)
		return;
	if (request->num_sge > 1 && !suspect->sges)
		use.flaw = FLAW_UNTOLD;
	if (!suspect->sges)
		weigh(worst, use);
	for (uint32_t i = 0; suspect->sges && i < request->num_sge; i++) {
		use.key = suspect->sges[i].lkey;
		use.addr = suspect->sges[i].addr;
		use.length = suspect->sges[i].length;
		if (use.length)
			weigh(worst, use);
	}
}

static uint32_t remote_access(uint8_t opcode)
{
	if (opcode == IBV_WR_RDMA_READ)
		return IBV_ACCESS_REMOTE_READ;
	if (opcode_is_atomic(opcode))
		return IBV_ACCESS_REMOTE_ATOMIC;
	if (opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM ||
	    opcode == EV_WR_ATOMIC_WRITE)
		return IBV_ACCESS_REMOTE_WRITE;
	return 0;
}

int64_t peer_failed_by(const struct incident *incident, const struct qp *peer, int64_t doubt)
{
	const int64_t signs[] = { peer->first_flush, peer->fatal ? peer->fatal->event.time : 0,
				  peer->entered[IBV_QPS_ERR], peer->pub.ended };
	int64_t until = doubt < 0 ? INT64_MAX : incident->event.time + doubt;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (signs[i] && signs[i] < until)
			until = signs[i];
	return until;
}

static void weigh_rkey(struct key_use *worst, const struct incident *incident,
		       const struct suspect *suspect)
{
	const struct model_request *request = &suspect->request;
	const struct qp *peer = incident->peer;
	struct key_use use = { .suspect = suspect,
			       .owner = peer,
			       .remote = true,
			       .key = request->rkey,
			       .addr = request->remote_addr,
			       .length = request->length,
			       .access = remote_access(request->opcode) };

	if (!use.access)
		return;
	if (peer) {
		use.pd = peer->pub.info.pd;
		use.doubt = clock_doubt(incident->qp->process, peer->process);
		use.until = peer_failed_by(incident, peer, use.doubt);
	}
	/* An XRC target's memory may be any process's. */
	if (!peer || peer->pub.info.qp_type == IBV_QPT_XRC_RECV)
		use.flaw = FLAW_UNTOLD;
	weigh(worst, use);
}

struct key_use key_examine(const struct incident *incident, bool remote)
{
	struct key_use worst = { .flaw = FLAW_UNTOLD, .remote = remote };

	array_for_each(&incident->suspects, suspect)
		(remote ? weigh_rkey : weigh_lkeys)(&worst, incident, suspect);
	return worst;
}
