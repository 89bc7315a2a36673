// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* bad-lkey, bad-rkey and dma-path: the memory that a failed request named. */
#include <inttypes.h>

#include "analyze/rules/efa.h"
#include "analyze/rules/key_slips.h"

/* Where the request is not known, this many MRs are listed, for this many incidents. */
#define CANDIDATES 3
#define CANDIDATE_INCIDENTS 64
/* Looking for a slip takes a pass over all MRs, so a storm of errors gets it only at first. */
#define SLIP_INCIDENTS 256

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

static struct phrase key_of(const struct key_use *use)
{
	return phrase("%s 0x%x", use->remote ? "rkey" : "lkey", use->key);
}

static struct phrase owner_of(const struct key_use *use)
{
	return use->remote ? phrase("the peer (%s)", phrase_process(use->owner->process).text) :
			     phrase("this process");
}

static struct phrase region_of(const struct key_use *use)
{
	return phrase("%s names %s of %s", key_of(use).text, phrase_region(use->region).text,
		      owner_of(use).text);
}

/* mlx5dv_create_mkey() and DevX make keys that are no MR's. */
static bool makes_own_keys(const struct qp *qp)
{
	return !qp_is_srd(qp) && !strcmp(qp->device->pub.provider, "mlx5");
}

static bool keys_are_recorded(const struct key_use *use, bool known_memory)
{
	uint8_t origin = use->owner->pub.info.origin;

	if (origin != EV_ORIGIN_CREATED)
		return origin == EV_ORIGIN_DEVX;
	return !makes_own_keys(use->owner) || (!use->remote && known_memory);
}

static void tell_unknown(struct diagnosis *d, const struct key_use *use,
			 const struct incident *incident)
{
	const struct process *owner = use->owner->process;
	bool search = incident->index < SLIP_INCIDENTS, known_memory;
	bool left_out = owner->thinned && owner->forgot_regions;

	finding_say(d, "%s is not the key of any MR that %s had registered on %s%s.",
		    key_of(use).text, owner_of(use).text, use->owner->device->pub.name,
		    left_out ? ", as far as its digest shows" : "");
	finding_advise(
		d, use->remote ? "Check how the rkey gets here, and that it is the peer's rkey for "
				 "this device." :
				 "Use the lkey of an MR of this QP's PD that holds the buffer.");
	if (left_out) {
		finding_doubt(
			d,
			"the digest leaves out many MRs that were deregistered, which the trace on %s has",
			owner->pub.host_name);
		return;
	}
	if (search && say_key_slip(d, use, incident->qp))
		return;
	known_memory = search && say_right_region(d, use);
	if (control_is_lost(owner) || !owner->dumped)
		finding_doubt(d, "its registration may be missing from the trace");
	else if (!keys_are_recorded(use, known_memory))
		finding_doubt(d, "keys made by a provider's own calls are not recorded");
	else if (owner->forgot_regions || !use->owner->pub.created)
		finding_say(d, "It was never valid, or was deregistered %s.",
			    owner->forgot_regions ? "long before" : "before the recording began");
}

static void tell_released(struct diagnosis *d, const struct key_use *use)
{
	const struct region *region = use->region;
	int64_t ahead = use->suspect->request.posted - region->released;
	struct phrase when = phrase("%s %s this was posted%s", phrase_span(ahead).text,
				    ahead >= 0 ? "before" : "after",
				    ahead >= 0 ? "" : ", while it was outstanding");

	if (use->doubt < 0)
		when = phrase("while the connection was in use");
	else if (use->suspect->request.send_flags & REQUEST_SAMPLED)
		when = ahead > use->doubt ?
			       phrase("%s before this failed", phrase_span(ahead).text) :
			       phrase("at about the time that this failed");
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

static void tell_range(struct diagnosis *d, const struct key_use *use,
		       const struct incident *incident)
{
	const struct ev_mr *mr = &use->region->mr;
	bool before = use->addr < mr->iova;
	uint64_t excess =
		before ? mr->iova - use->addr : use->addr - mr->iova + use->length - mr->length;
	bool search = incident->index < SLIP_INCIDENTS;

	finding_advise(d, "Check the address and the length, or register the whole buffer.");
	if (search && say_right_region(d, use)) {
		finding_say(d, "The request has another MR's key: %s.", region_of(use).text);
		finding_advise(d, "Use the key of the MR that holds the buffer.");
		return;
	}
	/* A slip makes the distance meaningless, unless it is short enough to be the mistake. */
	if (!search || !say_address_slip(d, use, incident->qp) || excess < mr->length)
		finding_say(d, "The %u bytes at 0x%" PRIx64 " %s %s %s of the region.", use->length,
			    use->addr, before ? "begin" : "reach",
			    phrase_count(excess, "byte").text,
			    before ? "before the start" : "past the end");
	finding_say(d, "%s.", region_of(use).text);
}

static void tell_flaw(struct diagnosis *d, const struct key_use *use,
		      const struct incident *incident)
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
		tell_range(d, use, incident);
		return;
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
		return;
	default:
		tell_unknown(d, use, incident);
		return;
	}
	if (incident->index < SLIP_INCIDENTS)
		say_right_region(d, use);
}

/*
 * The memory's owner is at fault for how it registered the memory, and the requester for the range
 * that it named. An rkey that is no one's may have been garbled by either.
 */
static void blame_flaw(struct diagnosis *d, const struct key_use *use, const struct qp *requester)
{
	const struct process *owner = use->owner->process;
	const struct region *region = use->region;

	if (use->flaw == FLAW_RANGE || !use->remote)
		finding_blame_qp(d, requester);
	else if (use->flaw != FLAW_UNKNOWN_KEY)
		finding_blame(d, use->flaw == FLAW_RELEASED ? region->releaser : owner);
	if (use->flaw == FLAW_RELEASED)
		finding_follows_region(d, region->releaser, region, true);
	else if (use->flaw == FLAW_PD || use->flaw == FLAW_ACCESS)
		finding_follows_region(d, owner, region, false);
	else if (use->flaw != FLAW_QP_ACCESS)
		finding_follows(d, requester->process,
				use->suspect->queue == EV_QUEUE_SEND ? EV_POST_SEND : EV_POST_RECV,
				use->suspect->request.posted);
}

static bool explain_key(struct diagnosis *d, const struct incident *incident, bool remote)
{
	uint8_t status = incident_status(incident);
	bool protection = status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_LOC_PROT_ERR;
	const struct process *owner;
	struct key_use use;

	if (!incident->qp || !(remote ? status_is_remote(status) : status_is_local(status)))
		return false;
	use = key_examine(incident, remote);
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
	tell_flaw(d, &use, incident);
	blame_flaw(d, &use, incident->qp);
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

/* EFA gives the statuses of a bad key also for a peer that is gone or does not know this end. */
static bool has_other_cause(const struct incident *incident)
{
	return efa_error(incident) == EFA_UNKNOWN_PEER ||
	       (incident_fits_departure(incident) && peer_departure(incident));
}

static bool presume_dma(struct diagnosis *d, const struct incident *incident)
{
	bool remote =
		is_protection_error(incident, true) || incident_is(incident, IBV_WC_REM_OP_ERR);
	struct key_use use;

	if ((!remote && !is_protection_error(incident, false)) || !incident->sure ||
	    has_other_cause(incident))
		return false;
	use = key_examine(incident, remote);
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
		       use.owner->process->pub.host_name);
	return true;
}

static void list_candidates(struct diagnosis *d, const struct incident *incident,
			    const struct qp *owner, bool remote)
{
	const uint32_t all = remote ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
					      IBV_ACCESS_REMOTE_ATOMIC :
				      0;
	const struct fifo *released = &owner->device->model->released;
	int64_t doubt = clock_doubt(incident->qp->process, owner->process);
	int64_t until = remote ? peer_failed_by(incident, owner, doubt) : incident->event.time;
	uint32_t listed = 0;

	for (uint32_t i = released->count; i-- && listed < CANDIDATES;) {
		const struct region *region =
			*(struct region **)fifo_at(released, i, sizeof(region));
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
	const struct qp *owner = remote ? incident->peer : incident->qp;
	struct key_use use;

	if (!is_protection_error(incident, remote) || has_other_cause(incident))
		return false;
	use = key_examine(incident, remote);
	finding_of_incident(d, SEVERITY_ERROR, incident, use.suspect);
	if (!remote)
		finding_blame_qp(d, owner);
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

const struct rule dma_path_rule = {
	.name = "dma-path",
	.presume = presume_dma,
};

const struct rule bad_lkey_rule = {
	.name = "bad-lkey",
	.about_memory = true,
	.explain = explain_lkey,
	.presume = presume_lkey,
};

const struct rule bad_rkey_rule = {
	.name = "bad-rkey",
	.about_memory = true,
	.explain = explain_rkey,
	.presume = presume_rkey,
};
