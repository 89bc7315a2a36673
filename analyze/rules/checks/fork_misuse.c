// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* fork-misuse: a child of fork() uses its parent's objects, or lacks a page because of an MR. */
#include "analyze/rules/event_facts.h"
#include "analyze/rules/rule.h"

/* From the gravest. A process gets a finding of the first kind that it has, and of the last. */
enum deed {
	DEED_POST,
	DEED_POLL,
	DEED_DESTROY,
	DEED_OTHER,
	DEED_LOST_PAGE,
	DEEDS
};

struct child_deeds {
	struct child_deed {
		int64_t time; /* of the first; 0 if there is none */
		struct ev_child_call event;
		const struct qp *qp;
		bool several;
	} first[DEEDS];
	struct region region; /* whose page was lost; `device` is NULL if it is not known */
};

static const struct child_deeds no_deeds;

static struct child_deeds *note_deed(const struct hook_args *on, enum deed kind,
				     const struct ev_child_call *e)
{
	struct child_deeds *deeds = note_write(on, on->process, &no_deeds);
	const struct device *device = device_of_event(on->model, on->event);

	if (!deeds)
		return NULL;
	if (deeds->first[kind].time) {
		deeds->first[kind].several |= deeds->first[kind].event.child != e->child;
		return NULL;
	}
	deeds->first[kind] =
		(struct child_deed){ event_time_before(on->event, e->late_ns), *e,
				     e->qp_num ? qp_numbered(device, e->qp_num) : NULL };
	return deeds;
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void on_call(const struct hook_args *on)
{
	const struct ev_child_call *e = &on->event->as.child_call;

	note_deed(on,
		  begins_with(e->call, "post_") ? DEED_POST :
		  begins_with(e->call, "poll_") ? DEED_POLL :
		  begins_with(e->call, "de")	? DEED_DESTROY :
						  DEED_OTHER,
		  e);
}

static void on_lost_page(const struct hook_args *on)
{
	const struct ev_child_lost_page *e = &on->event->as.child_lost_page;
	const struct region *region =
		map_get(&device_of_event(on->model, on->event)->regions, MAP_KEY(false, e->mr));
	struct child_deeds *deeds =
		note_deed(on, DEED_LOST_PAGE, &(struct ev_child_call){ e->late_ns, e->child });

	if (deeds && region)
		deeds->region = *region;
}

static void begin(struct diagnosis *d, enum severity severity, const struct process *parent,
		  const struct child_deed *deed, const char *summary)
{
	if (deed->qp)
		finding_of_qp(d, severity, deed->qp, deed->time, "%s", summary);
	else
		finding_of_host(d, severity, parent->host, parent, deed->time, "%s", summary);
	finding_blame(d, parent);
}

/* Whether something failed at the parent or a peer after the child's deed. */
static bool trouble_follows(const struct model *model, const struct process *parent, int64_t time)
{
	array_for_each(&model->incidents, slot) {
		const struct incident *incident = *slot;
		const struct qp *peer = incident->qp ? incident->qp->peer : NULL;

		if (incident->event.time > time && !incident->recovered &&
		    (incident->device->process == parent || (peer && peer->process == parent)))
			return true;
	}
	return false;
}

static void tell_use(struct diagnosis *d, const struct process *parent, enum deed kind,
		     const struct child_deed *deed)
{
	static const char *const summaries[] = {
		[DEED_POST] = "a child of fork() posted to a QP that its parent made",
		[DEED_POLL] = "a child of fork() polled a CQ that its parent made",
		[DEED_DESTROY] = "a child of fork() destroyed an object that its parent made",
		[DEED_OTHER] = "a child of fork() used a device context that its parent opened",
	};
	bool grave = kind <= DEED_POLL ||
		     (kind == DEED_DESTROY &&
		      trouble_follows(parent->devices.items[0]->model, parent, deed->time));

	begin(d, grave ? SEVERITY_ERROR : SEVERITY_WARNING, parent, deed,
	      kind == DEED_POST && !deed->event.qp_num ?
		      "a child of fork() posted to an SRQ that its parent made" :
		      summaries[kind]);
	finding_say(d, "The child, pid %u, called ibv_%s%s.", deed->event.child, deed->event.call,
		    deed->several ? ", and it was not the only child to do such a thing" : "");
	if (kind <= DEED_POLL)
		finding_say(d,
			    "A child has its own copy of the queues' state and of private memory, "
			    "but the device goes on using the parent's.");
	else if (kind == DEED_DESTROY)
		finding_say(d, "The kernel has one object for both, so the parent loses it too.");
	else
		finding_say(d, "Both then share one context in the kernel and its doorbells, which "
			       "libibverbs does not support.");
	finding_advise(d,
		       kind == DEED_DESTROY ?
			       "End the child with _exit(), so that it runs none of the parent's "
			       "clean-up." :
			       "Fork first, and let each process open the device and make its own "
			       "objects; or use threads.");
}

static void tell_lost_page(struct diagnosis *d, const struct process *parent,
			   const struct child_deeds *deeds)
{
	const struct child_deed *deed = &deeds->first[DEED_LOST_PAGE];

	begin(d, SEVERITY_WARNING, parent, deed,
	      "a child of fork() lacks a page that an MR shares with other memory");
	finding_say(d, "%s does not begin and end on a page boundary.",
		    deeds->region.device ? phrase_region(&deeds->region).text : "An MR");
	finding_say(
		d,
		"After ibv_fork_init(), all of an MR's pages are withheld from a child. So pid %u "
		"gets SIGSEGV if it touches whatever else lies there, as malloc() may.",
		deed->event.child);
	finding_advise(d,
		       "Give registered buffers whole pages of their own, or start other programs "
		       "with posix_spawn().");
}

static void tell(struct diagnosis *d, const struct process *process)
{
	const struct child_deeds *deeds = note_read(process, &no_deeds);
	enum deed kind = DEED_POST;

	if (deeds == &no_deeds || diagnosis_recall(d, process))
		return;
	diagnosis_remember(d, process);
	while (kind < DEED_LOST_PAGE && !deeds->first[kind].time)
		kind++;
	if (kind < DEED_LOST_PAGE)
		tell_use(d, process, kind, &deeds->first[kind]);
	if (deeds->first[DEED_LOST_PAGE].time)
		tell_lost_page(d, process, deeds);
}

/* Early, so that it accounts for what then happens to the QP. */
static void inspect(struct diagnosis *d, const struct qp *qp)
{
	tell(d, qp->process);
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->processes, process)
		tell(d, *process);
}

const struct rule fork_misuse_rule = {
	.name = "fork-misuse",
	.about_memory = true,
	.hooks = { [ON_EVENT + EV_CHILD_CALL] = on_call,
		   [ON_EVENT + EV_CHILD_LOST_PAGE] = on_lost_page },
	.inspect = inspect,
	.survey = survey,
};
