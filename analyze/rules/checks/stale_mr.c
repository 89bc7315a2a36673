// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * stale-mr: a request reached a part of an MR whose memory had been unmapped. Unmapping alone is no
 * mistake, as caches of registrations do it all the time and deregister later. So requests are
 * followed only from the first unmapping on, and only for as long as its MR lives.
 */
#include <inttypes.h>

#include "analyze/rules/callers.h"
#include "analyze/rules/event_facts.h"
#include "analyze/rules/rule.h"

/* For each process. */
#define MAX_USED 4

struct hole {
	struct hole *next; /* in the same MR */
	struct region region;
	struct ev_mr_unmapped event;
	int64_t time;

	/* In a copy among the `used`: the first request that reached it. */
	uint64_t uses;
	const struct qp *qp; /* NULL for a receive of an SRQ */
	struct model_request request;
	bool remote, unsure_order;
};

struct holes {
	struct map by_lkey, by_rkey; /* chains for each MR, owned by the first map */
	ARRAY(struct hole) used;
};

static const struct holes no_holes;

static void free_chain(void *first)
{
	for (struct hole *hole = first, *next; hole; hole = next) {
		next = hole->next;
		free(hole);
	}
}

static void free_holes(void *note)
{
	struct holes *holes = note;

	map_clear(&holes->by_lkey, free_chain);
	map_clear(&holes->by_rkey, NULL);
	free(holes->used.items);
}

static void count_use(const struct hook_args *on, const struct hole *hole, const struct qp *qp,
		      const struct model_request *request, bool remote)
{
	const struct process *owner = hole->region.device->process;
	struct holes *holes = note_write(on, owner, &no_holes);
	struct hole *used;

	if (!holes)
		return;
	array_for_each(&holes->used, known) {
		if (known->event.mr == hole->event.mr ||
		    (hole->event.caller && known->event.caller == hole->event.caller)) {
			known->uses += known->event.mr == hole->event.mr;
			return;
		}
	}
	used = holes->used.count < MAX_USED ? array_add(&holes->used) : NULL;
	if (!used)
		return;
	*used = *hole;
	used->uses = 1;
	used->qp = qp;
	used->request = *request;
	used->remote = remote;
	used->unsure_order = remote && clock_doubt(owner, qp->process) < 0;
}

/* `after` is by when, on the owner's clock, the memory must have gone. */
static const struct hole *find_hole(const struct device *device, bool remote, uint32_t key,
				    uint64_t addr, uint64_t length, int64_t after)
{
	const struct holes *holes = note_read(device->process, &no_holes);
	const struct hole *hole = map_get(remote ? &holes->by_rkey : &holes->by_lkey,
					  MAP_KEY((uintptr_t)device, key));

	for (; hole && length; hole = hole->next) {
		uint64_t start = addr - hole->region.mr.iova + hole->region.mr.addr;

		if (hole->time < after && start < hole->event.addr + hole->event.length &&
		    hole->event.addr < start + length)
			return hole;
	}
	return NULL;
}

static void on_local_use(const struct hook_args *on)
{
	const struct model_request *request = on->request;
	const struct hole *hole = NULL;

	if (request->send_flags & IBV_SEND_INLINE || !request->num_sge)
		return;
	/* A request's own length is that of all its SGEs, so of the first only a byte is sure. */
	array_for_each(&on->process->devices, device)
		if (!hole && (!on->qp || on->qp->device == *device))
			hole = find_hole(*device, false, request->lkey, request->addr,
					 request->num_sge > 1 ? 1 : request->length,
					 request->posted);
	if (hole)
		count_use(on, hole, on->qp, request, false);
}

static void on_post(const struct hook_args *on)
{
	const struct model_request *request = on->request;
	const struct qp *peer = on->qp ? on->qp->peer : NULL;
	const struct hole *hole;
	int64_t doubt;

	on_local_use(on);
	if (!peer || !opcode_reaches_memory(request->opcode))
		return;
	doubt = clock_doubt(on->process, peer->process);
	hole = find_hole(peer->device, true, request->rkey, request->remote_addr, request->length,
			 request->posted - (doubt > 0 ? doubt : 0));
	if (hole)
		count_use(on, hole, on->qp, request, true);
}

/* A receive that was posted in time may still get a message that was sent too late. */
static void on_retire(const struct hook_args *on)
{
	const struct model_retired *retired = on->retired;
	const struct model_request *request = retired->request;
	const struct hole *hole;
	int64_t doubt;

	if (!retired->message || !retired->qp || request->num_sge != 1)
		return;
	doubt = clock_doubt(qp_of(retired->qp)->process, qp_of(retired->message->from)->process);
	hole = find_hole(qp_of(retired->qp)->device, false, request->lkey, request->addr,
			 retired->bytes, doubt < 0 ? 0 : retired->message->posted - doubt);
	if (hole && request->posted <= hole->time)
		count_use(on, hole, qp_of(retired->qp), request, false);
}

static void on_unmapped(const struct hook_args *on)
{
	const struct ev_mr_unmapped *e = &on->event->as.mr_unmapped;
	const struct device *device = device_of_event(on->model, on->event);
	const struct region *region = map_get(&device->regions, MAP_KEY(false, e->mr));
	struct holes *holes = region ? note_write(on, on->process, &no_holes) : NULL;
	struct hole *hole = holes ? calloc(1, sizeof(*hole)) : NULL;
	struct map_key lkey;

	if (!hole)
		return;
	note_on_free(on->model, holes, free_holes);
	lkey = MAP_KEY((uintptr_t)device, region->mr.lkey);
	*hole = (struct hole){ map_get(&holes->by_lkey, lkey), *region, *e,
			       event_time_before(on->event, e->late_ns) };
	if (!map_put(&holes->by_lkey, lkey, hole)) {
		free(hole);
		return;
	}
	if (!map_put(&holes->by_rkey, MAP_KEY((uintptr_t)device, region->mr.rkey), hole))
		on->model->failed = true;
	model_add_hook(on->model, ON_POST, on_post);
	model_add_hook(on->model, ON_POST_SGE, on_local_use);
	model_add_hook(on->model, ON_RETIRE, on_retire);
}

/* The keys no longer stand for the old pages. */
static void on_region_change(const struct hook_args *on)
{
	const struct ev_mr *mr = &on->event->as.reg_mr.mr;
	const struct device *device = device_of_event(on->model, on->event);
	struct map_key lkey = MAP_KEY((uintptr_t)device, mr->lkey);
	struct holes *holes;
	struct hole *first;

	if (event_call(on->event)->ret ||
	    !map_get(&note_read(on->process, &no_holes)->by_lkey, lkey))
		return;
	holes = note_write(on, on->process, &no_holes);
	first = map_remove(&holes->by_lkey, lkey);
	for (const struct hole *hole = first; hole; hole = hole->next)
		if (map_get(&holes->by_rkey, MAP_KEY((uintptr_t)device, hole->region.mr.rkey)) ==
		    hole)
			map_remove(&holes->by_rkey,
				   MAP_KEY((uintptr_t)device, hole->region.mr.rkey));
	free_chain(first);
}

static void on_rereg(const struct hook_args *on)
{
	if (on->event->as.rereg_mr.flags & IBV_REREG_MR_CHANGE_TRANSLATION)
		on_region_change(on);
}

static void tell(struct diagnosis *d, const struct hole *hole)
{
	const struct process *owner = hole->region.device->process;
	const struct ev_mr_unmapped *e = &hole->event;
	enum severity severity = e->shared ? SEVERITY_WARNING : SEVERITY_ERROR;
	struct phrase summary = phrase("%s used an MR whose memory had been unmapped",
				       phrase_request(&hole->request).text);
	struct phrase who = hole->remote ? phrase("The peer, %s,", phrase_process(owner).text) :
					   phrase("The process");
	struct phrase what = e->length == hole->region.mr.length ?
				     phrase("the memory") :
				     phrase("%" PRIu64 " bytes at 0x%" PRIx64, e->length, e->addr);

	if (hole->qp)
		finding_of_qp(d, severity, hole->qp, hole->time, "%s", summary.text);
	else
		finding_of_host(d, severity, owner->host, owner, hole->time, "%s", summary.text);
	finding_say(d, "%s %s %s of %s%s%s%s, and kept the MR.", who.text,
		    e->function[0] ? "unmapped" : "had unmapped", what.text,
		    phrase_region(&hole->region).text, e->function[0] ? " with " : "", e->function,
		    e->function[0] ? "()" : "");
	say_caller(d, "That was", owner, e->caller, e->tid);
	if (hole->request.posted > hole->time)
		finding_say(d, "The MR was used afterwards: this request was posted %s later.",
			    phrase_span(hole->request.posted - hole->time).text);
	else
		finding_say(d, "The MR was used afterwards: a later message met this receive.");
	if (hole->uses > 1)
		finding_say(d, "In all, that memory was used %" PRIu64 " times.", hole->uses);
	finding_say(d,
		    "An adapter goes on using the pages that were registered, not what is at that "
		    "address now, and reports no error.");
	if (e->shared)
		finding_doubt(d,
			      "the memory is shared, so its pages may still be mapped somewhere");
	if (hole->unsure_order)
		finding_doubt(d, "the two hosts' clocks are not aligned");
	if (loss_overlaps(&owner->losses.control, hole->time, hole->request.posted))
		finding_doubt(d, "events are missing, so the key may be a newer MR's");
	finding_blame(d, owner);
	finding_follows(d, owner, EV_MR_UNMAPPED, hole->time + (int64_t)e->late_ns);
	finding_advise(d,
		       "Deregister an MR before its memory is freed or unmapped, and register the "
		       "new memory even if it has the same address.");
}

static void tell_all(struct diagnosis *d, const struct process *process)
{
	if (diagnosis_recall(d, process))
		return;
	diagnosis_remember(d, process);
	array_for_each(&note_read(process, &no_holes)->used, hole)
		tell(d, hole);
}

/* Early, so that it accounts for a failure or a death that follows, as on a device that pins
 * nothing. */
static void inspect(struct diagnosis *d, const struct qp *qp)
{
	tell_all(d, qp->process);
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->processes, process)
		tell_all(d, *process);
}

const struct rule stale_mr_rule = {
	.name = "stale-mr",
	.about_memory = true,
	.hooks = { [ON_EVENT + EV_MR_UNMAPPED] = on_unmapped,
		   [ON_EVENT + EV_REG_MR] = on_region_change,
		   [ON_EVENT + EV_REREG_MR] = on_rereg,
		   [ON_EVENT + EV_DEREG_MR] = on_region_change },
	.inspect = inspect,
	.survey = survey,
};
