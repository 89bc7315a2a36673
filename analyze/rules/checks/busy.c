// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/checks/busy.h"

#include <errno.h>
#include <sys/param.h>

#define NAMED 4

enum user_kind {
	USER_QP,
	USER_SRQ,
	USER_WQ,
	USER_MR,
	USER_MW,
	USER_AH,
	USER_KINDS,
};

static const char *const kind_names[USER_KINDS] = { "QP", "SRQ", "WQ", "MR", "MW", "AH" };

/* A failed call's note: the live objects that used its object, and the lowest of their numbers. */
struct users {
	const char *kind;
	uint32_t number;
	uint32_t count[USER_KINDS];
	uint32_t named[USER_KINDS][NAMED];
};

static const struct users no_users;

static void add_user(struct users *users, enum user_kind kind, uint32_t number)
{
	uint32_t *named = users->named[kind], place = MIN(users->count[kind], NAMED);

	for (; place && named[place - 1] > number; place--)
		if (place < NAMED)
			named[place] = named[place - 1];
	if (place < NAMED)
		named[place] = number;
	users->count[kind]++;
}

static bool qp_uses(const struct ev_qp *qp, enum ev_type type, uint32_t number)
{
	if (type == EV_DESTROY_CQ)
		return qp->send_cq == number || qp->recv_cq == number;
	return type == EV_DEALLOC_PD ? qp->pd == number :
				       type == EV_DESTROY_SRQ && qp->srq == number;
}

static void add_users_of_pd(struct users *users, const struct device *device)
{
	map_for_each(&device->shared_queues, entry) {
		const struct shared_queue *shared = entry->value;

		if (!shared->destroyed && shared->pd == users->number)
			add_user(users, shared->queue.kind == EV_QUEUE_SRQ ? USER_SRQ : USER_WQ,
				 shared->number);
	}
	map_for_each(&device->regions, entry) {
		const struct region *region = entry->value;

		if (region->mr.pd == users->number)
			add_user(users, region->window ? USER_MW : USER_MR, region->mr.mr);
	}
	map_for_each(&device->ahs, entry) {
		const struct ah *ah = entry->value;

		if (ah->pd == users->number)
			add_user(users, USER_AH, ah->number);
	}
}

static struct users users_of(const struct incident *incident)
{
	const union ev_any *e = &incident->event.as;
	enum ev_type type = incident->event.type;
	struct users users = { "SRQ", e->destroy_srq.srq.srq };

	if (type == EV_DEALLOC_PD) {
		users = (struct users){ "PD", e->dealloc_pd.pd.pd };
		add_users_of_pd(&users, incident->device);
	} else if (type == EV_DESTROY_CQ) {
		users = (struct users){ "CQ", e->destroy_cq.cq.cq };
	}
	for (uint32_t i = 0; i < incident->device->qps.capacity; i++) {
		const struct qp *qp = incident->device->qps.slots[i];

		if (qp && !qp->destroyed_by && qp_uses(&qp->pub.info, type, users.number))
			add_user(&users, USER_QP, qp->pub.qp_num);
	}
	return users;
}

void note_users(const struct hook_args *on)
{
	if (event_call(on->event)->ret != EBUSY)
		return;
	array_for_each(&on->process->failed_calls, incident) {
		const struct event *event = &(*incident)->event;
		struct users *note;

		if (event->type != on->event->type || event->time != on->event->time)
			continue;
		note = note_write(on, *incident, &no_users);
		if (note)
			*note = users_of(*incident);
	}
}

/* "MR 2, MR 5 and 60 more". Programs have no numbers for AHs, so those are only counted. */
static struct phrase phrase_users(const struct users *users, enum user_kind kind)
{
	uint32_t count = users->count[kind];
	struct phrase list = {};

	if (kind == USER_AH)
		return phrase_count(count, "AH");
	for (uint32_t i = 0; i < MIN(count, NAMED); i++)
		list = phrase("%s%s%s %u", list.text, i ? ", " : "", kind_names[kind],
			      users->named[kind][i]);
	return count > NAMED ? phrase("%s and %u more", list.text, count - NAMED) : list;
}

void say_users(struct diagnosis *d, const struct incident *incident)
{
	const struct users *users = note_read(incident, &no_users);
	struct phrase list = {};

	for (int kind = 0; kind < USER_KINDS; kind++)
		if (users->count[kind])
			list = phrase("%s%s%s", list.text, list.text[0] ? "; " : "",
				      phrase_users(users, kind).text);
	if (list.text[0])
		finding_say(d, "Other objects still use it. %s %u is kept busy by %s.", users->kind,
			    users->number, list.text);
	else
		finding_say(d, "Other objects still use it.");
}
