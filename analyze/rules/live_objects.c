// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Requests are followed only once an MR has been made late, so most traces are read no slower. */
#include "analyze/rules/live_objects.h"

#include "analyze/rules/event_facts.h"

#define LIVE_SAMPLES 128

static const struct live_objects no_objects;

const struct live_objects *live_objects_of(const struct process *process)
{
	return note_read(process, &no_objects);
}

static bool has_detail(enum live_kind kind)
{
	return kind == LIVE_MR || kind == LIVE_AH;
}

const struct live_detail *live_detail_of(const struct live_object *object)
{
	static const struct live_detail none;

	return has_detail(object->kind) ? (const struct live_detail *)object : &none;
}

uint64_t live_count_at(const struct live_history *history, int64_t time)
{
	uint64_t live = 0;

	array_for_each(&history->samples, sample) {
		if (sample->time > time)
			return live;
		live = sample->live;
	}
	return history->live;
}

static void count_change(struct model *model, struct live_history *history, int change,
			 int64_t time)
{
	struct live_sample *sample;

	history->live += change;
	if (!history->stride)
		history->stride = 1;
	if (history->changes++ % history->stride)
		return;
	if (history->samples.count == LIVE_SAMPLES) {
		for (size_t i = 0; i < LIVE_SAMPLES / 2; i++)
			history->samples.items[i] = history->samples.items[2 * i];
		history->samples.count /= 2;
		history->stride *= 2;
	}
	sample = array_add(&history->samples);
	model->failed |= !sample;
	if (sample)
		*sample = (struct live_sample){ time, history->live };
}

static void free_objects(void *note)
{
	struct live_objects *all = note;

	map_clear(&all->objects, free);
	map_clear(&all->makers, free);
	map_clear(&all->keys, NULL);
	for (int kind = 0; kind < LIVE_KINDS; kind++)
		free(all->history[kind].samples.items);
}

static struct map_key key_of(const struct device *device, uint32_t key, bool remote)
{
	return MAP_KEY((uintptr_t)device, (uint64_t)remote << 32 | key);
}

static struct live_detail *use(const struct device *device, uint32_t key, bool remote)
{
	struct live_detail *mr =
		map_get(&live_objects_of(device->process)->keys, key_of(device, key, remote));

	if (mr) {
		mr->uses++;
		mr->made_at_last_use = mr->object.maker->made;
	}
	return mr;
}

static void on_local_use(const struct hook_args *on)
{
	const struct model_request *request = on->request;

	if (!request->num_sge || request->send_flags & IBV_SEND_INLINE)
		return;
	array_for_each(&on->process->devices, device) {
		struct live_detail *mr = !on->qp || on->qp->device == *device ?
						 use(*device, request->lkey, false) :
						 NULL;

		if (mr)
			mr->receives += request->opcode == EV_NO_OPCODE;
	}
}

static void on_post(const struct hook_args *on)
{
	on_local_use(on);
	if (on->qp && on->qp->peer && opcode_reaches_memory(on->request->opcode))
		use(on->qp->peer->device, on->request->rkey, true);
}

static void on_retire(const struct hook_args *on)
{
	const struct model_retired *retired = on->retired;
	struct live_detail *mr;

	if (retired->queue == EV_QUEUE_SEND || retired->outcome == MODEL_ABANDONED)
		return;
	mr = map_get(&live_objects_of(on->process)->keys,
		     key_of((const struct device *)retired->device, retired->request->lkey, false));
	if (mr && mr->receives)
		mr->receives--;
}

static void drop(struct live_objects *all, enum live_kind kind, uint64_t id, int64_t time)
{
	struct live_object *object = map_remove(&all->objects, MAP_KEY(kind, id));

	if (!object)
		return;
	for (int remote = 0; kind == LIVE_MR && remote <= 1; remote++) {
		const struct ev_mr *mr = &live_detail_of(object)->mr;
		struct map_key key = key_of(object->device, remote ? mr->rkey : mr->lkey, remote);

		if (map_get(&all->keys, key) == object)
			map_remove(&all->keys, key);
	}
	count_change(object->device->model, &all->history[kind], -1, time);
	free(object);
}

/*
 * Closing a context frees its objects. They are forgotten only if the process goes on to make more,
 * so that what had leaked until its end is still known.
 */
static void drop_closed(struct live_objects *all, int64_t time)
{
	ARRAY(struct map_key) keys = {};
	struct map_key *key;

	map_for_each(&all->objects, entry)
		if (((struct live_object *)entry->value)->device == all->closed &&
		    (key = array_add(&keys)))
			*key = entry->key;
	array_for_each(&keys, closed)
		drop(all, closed->high, closed->low, time);
	free(keys.items);
	all->closed = NULL;
}

/* Returns NULL for one that is known already. */
static struct live_object *add(const struct hook_args *on, struct live_objects *all,
			       enum live_kind kind, uint64_t id)
{
	const struct ev_call *call = event_call(on->event);
	int64_t time = on->event->time;
	struct live_object *object;
	struct maker *maker;

	if (all->closed)
		drop_closed(all, time);
	object = map_obtain(&all->objects, MAP_KEY(kind, id),
			    has_detail(kind) ? sizeof(struct live_detail) : sizeof(*object));
	maker = call ? map_obtain(&all->makers, MAP_KEY(kind, call->caller), sizeof(*maker)) : NULL;
	on->model->failed |= !object || (call && !maker);
	if (!object || object->device)
		return NULL;
	*object = (struct live_object){ kind, .device = device_of_event(on->model, on->event),
					.maker = maker, .time = time, .number = id };
	count_change(on->model, &all->history[kind], 1, time);
	if (!maker)
		return object;
	maker->made++;
	object->late = on->process->last_progress;
	object->amid_work = on->process->last_progress > maker->last_time;
	maker->caller = call->caller;
	maker->first_time = maker->first_time ?: time;
	maker->last_time = time;
	return object;
}

static void add_mr(const struct hook_args *on, struct live_objects *all, const struct ev_mr *mr)
{
	struct live_detail *detail = (struct live_detail *)add(on, all, LIVE_MR, mr->mr);

	if (!detail)
		return;
	detail->mr = *mr;
	detail->place = detail->object.maker ? detail->object.maker->made : 0;
	/* The address of any other kind is an offset into something that is not recorded. */
	if (mr->kind == EV_MR_NORMAL)
		detail->contents = MAP_KEY(mr->addr, mr->length ^ (uint64_t)mr->pd << 44);
	if (!detail->object.late)
		return;
	on->model->failed |=
		!map_put(&all->keys, key_of(detail->object.device, mr->lkey, false), detail) ||
		!map_put(&all->keys, key_of(detail->object.device, mr->rkey, true), detail);
	model_add_hook(on->model, ON_POST, on_post);
	model_add_hook(on->model, ON_POST_SGE, on_local_use);
	model_add_hook(on->model, ON_RETIRE, on_retire);
}

static void add_ah(const struct hook_args *on, struct live_objects *all, const struct ev_ah *ah)
{
	struct live_detail *detail = (struct live_detail *)add(on, all, LIVE_AH, ah->ah);
	uint64_t halves[2];

	memcpy(halves, &ah->av.dgid, sizeof(halves));
	if (detail)
		detail->contents = MAP_KEY(halves[0] ^ ah->av.dlid ^ (uint64_t)ah->av.sl << 16 ^
						   (uint64_t)ah->pd << 32,
					   halves[1]);
}

void live_objects_take(const struct hook_args *on)
{
	const struct ev_call *call = event_call(on->event);
	struct live_objects *all =
		call && call->ret ? NULL : note_write(on, on->process, &no_objects);
	const union ev_any *e = &on->event->as;
	int64_t time = on->event->time;
	struct live_object *object;

	if (!all)
		return;
	note_on_free(on->model, all, free_objects);
	switch (on->event->type) {
	case EV_REG_MR:
	case EV_STATE_MR:
		add_mr(on, all, &e->state_mr);
		break;
	case EV_CREATE_QP:
	case EV_STATE_QP:
		object = add(on, all, LIVE_QP, e->state_qp.qp.qp);
		if (object)
			object->number = e->state_qp.qp.qp_num;
		break;
	case EV_CREATE_CQ:
	case EV_STATE_CQ:
		add(on, all, LIVE_CQ, e->state_cq.cq);
		break;
	case EV_CREATE_AH:
	case EV_STATE_AH:
		add_ah(on, all, &e->state_ah);
		break;
	case EV_DEREG_MR:
		drop(all, LIVE_MR, e->dereg_mr.mr.mr, time);
		break;
	case EV_DESTROY_QP:
		drop(all, LIVE_QP, e->destroy_qp.qp, time);
		break;
	case EV_DESTROY_CQ:
		drop(all, LIVE_CQ, e->destroy_cq.cq.cq, time);
		break;
	case EV_DESTROY_AH:
		drop(all, LIVE_AH, e->destroy_ah.ah.ah, time);
		break;
	case EV_MR_UNMAPPED:
		object = map_get(&all->objects, MAP_KEY(LIVE_MR, e->mr_unmapped.mr));
		if (object)
			object->unmapped = true;
		break;
	case EV_CLOSE_DEVICE:
		all->closed = device_of_event(on->model, on->event);
		break;
	default:
		break;
	}
}

CARRY_RESTS_ON(LIVE_SAMPLES, 128);
CARRY_RESTS_ON(LIVE_KINDS, 4);

static void carry_history(struct carrier *carrier, struct live_history *history)
{
	size_t count = carry_at_most(carrier, history->samples.count, LIVE_SAMPLES);

	while (history->samples.count < count && !carrier->model->failed)
		carrier->model->failed = !array_add(&history->samples);
	if (history->samples.count > count)
		history->samples.count = count;
	array_for_each(&history->samples, sample) {
		CARRY_TIME(carrier, sample->time);
		CARRY(carrier, sample->live);
	}
}

/* Returns false after the last. `entry` is NULL then, and while loading. */
static bool carry_object(struct carrier *carrier, struct live_objects *all,
			 const struct map_entry *entry)
{
	struct map_key key = entry ? entry->key : MAP_KEY(LIVE_KINDS, 0);
	struct live_detail unknown = {};
	struct live_object *object;

	key.high = carrier->number(carrier, key.high < LIVE_KINDS ? key.high + 1 : 0) - 1;
	if (key.high >= LIVE_KINDS)
		return false;
	CARRY(carrier, key.low);
	object = map_get(&all->objects, key) ?: &unknown.object;
	CARRY(carrier, object->late);
	CARRY(carrier, object->amid_work);
	if (key.high == LIVE_MR) {
		struct live_detail *mr = (struct live_detail *)object;

		CARRY(carrier, mr->place);
		CARRY(carrier, mr->uses);
		CARRY(carrier, mr->made_at_last_use);
		CARRY(carrier, mr->receives);
	}
	return true;
}

void live_objects_carry(struct carrier *carrier, const struct process *process)
{
	struct live_objects *all = carry_note(carrier, process, &no_objects);
	struct map_entry *entry = NULL;

	if (!all)
		return;
	carry_history(carrier, &all->history[LIVE_MR]);
	carry_history(carrier, &all->history[LIVE_AH]);
	do
		entry = carrier->loading ? NULL : map_next(&all->objects, entry);
	while (carry_object(carrier, all, entry));
}
