// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* misaligned-atomic: a provider may refuse the post, or either end's device the request. */
#include <inttypes.h>

#include "analyze/rules/key_use.h"
#include "analyze/rules/rule.h"

#define ALIGNMENT 8

static bool needs_alignment(uint8_t opcode)
{
	return opcode_is_atomic(opcode) || opcode == EV_WR_ATOMIC_WRITE;
}

static void tell_address(struct diagnosis *d, const struct incident *incident,
			 const struct suspect *suspect, uint64_t address)
{
	finding_of_incident(d, SEVERITY_ERROR, incident, suspect);
	finding_say(d, "Its remote address, 0x%" PRIx64 ", is not a multiple of 8.", address);
	finding_blame(d, incident->device->process);
	finding_advise(d, "Align the target of an atomic operation to 8 bytes.");
}

/* An MR may go by other addresses than its memory has, and both must be aligned. */
static bool explain_region(struct diagnosis *d, const struct incident *incident)
{
	struct key_use use = key_examine(incident, true);
	const struct region *region = use.region;

	if (use.flaw || !needs_alignment(use.suspect->request.opcode) || region->window ||
	    region->mr.kind != EV_MR_NORMAL || !((region->mr.addr - region->mr.iova) % ALIGNMENT))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, use.suspect);
	finding_say(d,
		    "In the peer's %s, address 0x%" PRIx64 " stands for the memory at 0x%" PRIx64
		    ", which is not a multiple of 8.",
		    phrase_region(region).text, use.addr,
		    use.addr - region->mr.iova + region->mr.addr);
	finding_blame_qp(d, use.owner);
	finding_follows_region(d, use.owner->process, region, false);
	finding_advise(d, "Register memory that is aligned to 8 bytes, at an iova that is too.");
	return true;
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *refusal = incident_refusal(incident);
	uint8_t status = incident_status(incident);

	if (refusal && refusal->queue == EV_QUEUE_SEND && needs_alignment(refusal->wr.opcode) &&
	    refusal->wr.remote_addr % ALIGNMENT) {
		tell_address(d, incident, NULL, refusal->wr.remote_addr);
		say_retries(d, incident);
		return true;
	}
	if (!status_is_remote(status) && !status_is_local(status))
		return false;
	array_for_each(&incident->suspects, suspect) {
		const struct model_request *request = &suspect->request;

		if (!needs_alignment(request->opcode) || !(request->remote_addr % ALIGNMENT))
			continue;
		tell_address(d, incident, suspect, request->remote_addr);
		finding_follows(d, incident->device->process, EV_POST_SEND, request->posted);
		doubt_request(d, incident);
		return true;
	}
	return status_is_remote(status) && explain_region(d, incident);
}

const struct rule misaligned_atomic_rule = {
	.name = "misaligned-atomic",
	.about_memory = true,
	.explain = explain,
};
