// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* bad-lkey, bad-rkey and dma-path: the memory that a failed request named. */
#include <inttypes.h>

#include "analyze/rules/rule.h"

/* Where the request is not known, this many MRs are listed, for this many incidents. */
#define CANDIDATES 3
#define CANDIDATE_INCIDENTS 64

enum flaw {
	FLAW_NONE,
	FLAW_UNTOLD, /* too little is recorded to check */
	FLAW_UNKNOWN_KEY,
	FLAW_RELEASED,
	FLAW_PD,
	FLAW_RANGE,
	FLAW_ACCESS,
	FLAW_QP_ACCESS,
};

/* One use of a key, and what is wrong with it. */
struct use {
	const struct suspect *suspect;
	const struct qp *owner; /* the QP through which the memory is reached */
	bool remote;
	uint32_t key;
	uint64_t addr;
	uint32_t length;
	uint32_t access; /* the one flag that it needs, or 0 */
	uint32_t pd;
	int64_t doubt; /* between the request's clock and the owner's */
	int64_t until; /* by the owner's clock, the request had failed by then */

	enum flaw flaw;
	const struct region *region;
};

static const struct region *next_region(const struct use *use, const struct region *region)
{
	return use->remote ? region->same_rkey : region->same_lkey;
}

/* Keys are reused: the region meant is the latest that was registered in time. */
static const struct region *find_region(const struct use *use)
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

static bool in_range(const struct use *use)
{
	const struct ev_mr *mr = &use->region->mr;
	uint64_t offset = use->addr - mr->iova;

	return mr->kind == EV_MR_NULL || (use->addr >= mr->iova && offset <= mr->length &&
					  use->length <= mr->length - offset);
}

static enum flaw find_flaw(struct use *use)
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
static void weigh(struct use *worst, struct use use)
{
	use.flaw = use.flaw ? use.flaw : find_flaw(&use);
	if (!worst->suspect || (worst->flaw < FLAW_RELEASED && use.flaw > worst->flaw))
		*worst = use;
}

static void weigh_lkeys(struct use *worst, const struct incident *incident,
			const struct suspect *suspect)
{
	const struct model_request *request = &suspect->request;
	const struct qp *qp = incident->qp;
	bool send = suspect->queue == EV_QUEUE_SEND;
	struct use use = {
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

/* What the peer does once it has seen its QP fail, or has given it up, is not the cause. */
static int64_t failed_by(const struct incident *incident, const struct qp *peer, int64_t doubt)
{
	const int64_t signs[] = { peer->first_flush, peer->fatal ? peer->fatal->event.time : 0,
				  peer->entered[IBV_QPS_ERR], peer->pub.ended };
	int64_t until = doubt < 0 ? INT64_MAX : incident->event.time + doubt;

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (signs[i] && signs[i] < until)
			until = signs[i];
	return until;
}

static void weigh_rkey(struct use *worst, const struct incident *incident,
		       const struct suspect *suspect)
{
	const struct model_request *request = &suspect->request;
	const struct qp *peer = incident->qp->peer;
	struct use use = { .suspect = suspect,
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
		use.until = failed_by(incident, peer, use.doubt);
	}
	/* An XRC target's memory may be any process's. */
	if (!peer || peer->pub.info.qp_type == IBV_QPT_XRC_RECV)
		use.flaw = FLAW_UNTOLD;
	weigh(worst, use);
}

/* The use of a key that best accounts for the failure. Its `suspect` is NULL if there is none. */
static struct use examine(const struct incident *incident, bool remote)
{
	struct use worst = { .flaw = FLAW_UNTOLD, .remote = remote };

	array_for_each(&incident->suspects, suspect)
		(remote ? weigh_rkey : weigh_lkeys)(&worst, incident, suspect);
	return worst;
}

static const char *flag_name(uint32_t access)
{
	switch (access) {
	case IBV_ACCESS_REMOTE_READ:
		return "IBV_ACCESS_REMOTE_READ";
	case IBV_ACCESS_REMOTE_WRITE:
		return "IBV_ACCESS_REMOTE_WRITE";
	case IBV_ACCESS_REMOTE_ATOMIC:
		return "IBV_ACCESS_REMOTE_ATOMIC";
	default:
		return "IBV_ACCESS_LOCAL_WRITE";
	}
}

static struct phrase key_of(const struct use *use)
{
	return phrase("%s 0x%x", use->remote ? "rkey" : "lkey", use->key);
}

static struct phrase owner_of(const struct use *use)
{
	return use->remote ? phrase("the peer (%s)", phrase_process(use->owner->process).text) :
			     phrase("this process");
}

static struct phrase region_of(const struct use *use)
{
	return phrase("%s names %s of %s", key_of(use).text, phrase_region(use->region).text,
		      owner_of(use).text);
}

static void tell_unknown(struct diagnosis *d, const struct use *use)
{
	const struct process *owner = use->owner->process;

	finding_say(d, "%s is not the key of any MR that %s had registered on %s.",
		    key_of(use).text, owner_of(use).text, use->owner->device->pub.name);
	if (control_is_lost(owner) || !owner->dumped)
		finding_doubt(d, "its registration may be missing from the trace");
	else if (use->owner->pub.info.origin != EV_ORIGIN_CREATED)
		finding_doubt(d, "keys made by a provider's own calls are not recorded");
	else if (owner->forgot_regions || !use->owner->pub.created)
		finding_say(d, "It was never valid, or was deregistered %s.",
			    owner->forgot_regions ? "long before" : "before the recording began");
	finding_advise(d, use->remote ?
				  "Check how the rkey gets here: its byte order, and that it "
				  "is the peer's rkey for this device." :
				  "Use the lkey of an MR of this QP's PD that holds the buffer.");
}

static void tell_released(struct diagnosis *d, const struct use *use)
{
	const struct region *region = use->region;
	int64_t ahead = use->suspect->request.posted - region->released;
	struct phrase when = phrase("%s %s this was posted%s", phrase_span(ahead).text,
				    ahead >= 0 ? "before" : "after",
				    ahead >= 0 ? "" : ", while it was outstanding");

	if (use->doubt < 0)
		when = phrase("while the connection was in use");
	else if (use->doubt >= llabs(ahead) && use->doubt)
		when = phrase("within %s of this post",
			      phrase_span(llabs(ahead) + use->doubt).text);
	finding_say(d, "%s was %s by %s %s.", key_of(use).text,
		    region->window ? "invalidated" : "deregistered", owner_of(use).text, when.text);
	finding_say(d, "It was the key of %s.", phrase_region(region).text);
	if (use->doubt < 0)
		finding_doubt(d, "nothing in the trace ties the two hosts' clocks together");
	else if (control_is_lost(use->owner->process))
		finding_doubt(d, "the key may have been registered again in events that were lost");
	if (!use->remote)
		finding_advise(d, "Keep the MR registered until the request has completed.");
	else
		finding_advise(d, "Keep the %s until the %s has finished.",
			       region->window ? "MW bound" : "MR registered",
			       use->access == IBV_ACCESS_REMOTE_READ ? "reader" : "writer");
}

static void tell_range(struct diagnosis *d, const struct use *use)
{
	const struct ev_mr *mr = &use->region->mr;
	bool before = use->addr < mr->iova;
	uint64_t excess =
		before ? mr->iova - use->addr : use->addr - mr->iova + use->length - mr->length;

	finding_say(d, "The %u bytes at 0x%" PRIx64 " %s %s %s of the region.", use->length,
		    use->addr, before ? "begin" : "reach", phrase_count(excess, "byte").text,
		    before ? "before the start" : "past the end");
	finding_say(d, "%s.", region_of(use).text);
	finding_advise(d, "Check the address and the length, or register the whole buffer.");
}

static void tell_flaw(struct diagnosis *d, const struct use *use)
{
	switch (use->flaw) {
	case FLAW_RELEASED:
		tell_released(d, use);
		break;
	case FLAW_PD:
		finding_say(d, "%s, in PD %u, but %s in PD %u.", region_of(use).text,
			    use->region->mr.pd,
			    use->remote				? "its QP is" :
			    use->suspect->queue == EV_QUEUE_SRQ ? "the SRQ is" :
								  "the QP is",
			    use->pd);
		finding_advise(d, "Register the memory in the PD of the QP that uses it.");
		break;
	case FLAW_RANGE:
		tell_range(d, use);
		break;
	case FLAW_ACCESS:
		finding_say(d, "%s, which lacks %s.", region_of(use).text, flag_name(use->access));
		finding_advise(d, "%s with %s.",
			       use->region->window ? "Bind the MW" : "Register the MR",
			       flag_name(use->access));
		break;
	case FLAW_QP_ACCESS:
		finding_say(d, "The peer, %s, lacks %s in its qp_access_flags (0x%x).",
			    phrase_qp(use->owner).text, flag_name(use->access),
			    use->owner->pub.attr.qp_access_flags);
		finding_advise(d, "Add %s to the peer's qp_access_flags when it moves to INIT.",
			       flag_name(use->access));
		break;
	default:
		tell_unknown(d, use);
	}
}

static bool explain_key(struct diagnosis *d, const struct incident *incident, bool remote)
{
	uint8_t status = incident_status(incident);
	bool protection = status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_LOC_PROT_ERR;
	const struct process *owner;
	struct use use;

	if (!incident->qp || !(remote ? status_is_remote(status) : status_is_local(status)))
		return false;
	use = examine(incident, remote);
	if (use.flaw < FLAW_UNKNOWN_KEY)
		return false;
	/* Where the status does not speak of keys, only a sure flaw will do. */
	owner = use.owner->process;
	if (!protection && use.flaw == FLAW_UNKNOWN_KEY &&
	    (control_is_lost(owner) || !owner->dumped))
		return false;
	if (!protection && use.flaw == FLAW_RELEASED &&
	    (use.doubt < 0 || use.region->released + use.doubt >= use.suspect->request.posted))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, use.suspect);
	tell_flaw(d, &use);
	doubt_request(d, incident);
	return true;
}

static bool explain_lkey(struct diagnosis *d, const struct incident *incident)
{
	return explain_key(d, incident, false);
}

static bool explain_rkey(struct diagnosis *d, const struct incident *incident)
{
	return explain_key(d, incident, true);
}

static bool is_protection_error(const struct incident *incident, bool remote)
{
	return incident_is(incident, remote ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
}

static bool presume_dma(struct diagnosis *d, const struct incident *incident)
{
	bool remote =
		is_protection_error(incident, true) || incident_is(incident, IBV_WC_REM_OP_ERR);
	struct use use;

	if ((!remote && !is_protection_error(incident, false)) || !incident->sure)
		return false;
	use = examine(incident, remote);
	if (use.flaw || (remote && use.suspect->request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM &&
			 !is_protection_error(incident, true)))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, use.suspect);
	finding_say(d, "%s; its PD, range and access flags all allow this request.",
		    region_of(&use).text);
	if (use.region->mr.kind == EV_MR_DMABUF)
		finding_say(
			d,
			"The MR is a dma-buf, so the adapter reaches it through another device.");
	if (use.region->mr.access & IBV_ACCESS_ON_DEMAND)
		finding_say(d, "The MR is paged on demand, so its pages must be mapped when used.");
	finding_doubt(d, "the trace shows only that the verbs objects are in order");
	finding_advise(d,
		       "Look below verbs on %s: the kernel log for IOMMU faults, PCIe ACS for GPU "
		       "memory, and whether the buffer was freed or unmapped.",
		       use.owner->process->pub.host->name);
	return true;
}

static void list_candidates(struct diagnosis *d, const struct incident *incident,
			    const struct qp *owner, bool remote)
{
	const uint32_t all = remote ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
					      IBV_ACCESS_REMOTE_ATOMIC :
				      0;
	const struct ring *released = &owner->device->model->released;
	int64_t doubt = clock_doubt(incident->qp->process, owner->process);
	int64_t until = remote ? failed_by(incident, owner, doubt) : incident->event.time;
	uint32_t listed = 0;

	for (uint32_t i = released->count; i-- && listed < CANDIDATES;) {
		const struct region *region =
			*(struct region **)ring_at(released, i, sizeof(region));
		uint32_t key = remote ? region->mr.rkey : region->mr.lkey;
		uint32_t lacks = all & ~region->mr.access;

		if (region->device != owner->device || region->registered > until)
			continue;
		if (region->released < until)
			finding_say(
				d,
				"A candidate: %s, key 0x%x, was deregistered %s before the error.",
				phrase_region(region).text, key,
				phrase_span(incident->event.time - region->released).text);
		else if (lacks && lacks != all)
			finding_say(d, "A candidate: %s, key 0x%x, lacks %s.",
				    phrase_region(region).text, key, flag_name(lacks & -lacks));
		else
			continue;
		listed++;
	}
}

static bool presume_key(struct diagnosis *d, const struct incident *incident, bool remote)
{
	const struct qp *owner = incident->qp && remote ? incident->qp->peer : incident->qp;
	struct use use;

	if (!is_protection_error(incident, remote))
		return false;
	use = examine(incident, remote);
	finding_of_incident(d, SEVERITY_ERROR, incident, use.suspect);
	if (use.suspect)
		finding_say(d, "The request named %u bytes at 0x%" PRIx64 " with %s.", use.length,
			    use.addr, key_of(&use).text);
	finding_say(d,
		    "The key is unknown or deregistered, or its MR is of another PD, too short or "
		    "lacks an access flag.");
	if (owner && !use.suspect && incident->index < CANDIDATE_INCIDENTS)
		list_candidates(d, incident, owner, remote);
	if (!owner)
		finding_doubt(d, "the peer is not in the trace, so its MRs cannot be checked");
	doubt_request(d, incident);
	finding_doubt(d, "the trace does not hold all that is needed to check the key");
	advise_recording(d, incident);
	return true;
}

static bool presume_lkey(struct diagnosis *d, const struct incident *incident)
{
	return presume_key(d, incident, false);
}

static bool presume_rkey(struct diagnosis *d, const struct incident *incident)
{
	return presume_key(d, incident, true);
}

const struct rule keys_rules[] = {
	{ "dma-path", 19, .presume = presume_dma },
	{ "bad-lkey", 20, .explain = explain_lkey, .presume = presume_lkey },
	{ "bad-rkey", 20, .explain = explain_rkey, .presume = presume_rkey },
	{},
};
