// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Some programs make an MR or an AH for each request. A life is left out once it has ended, many
 * more have ended, and the program has made another. So a pool stays, however large, and so does
 * whatever was alive at a failure or had ended shortly before it.
 */
#include <sys/param.h>

#include "analyze/digest/plan.h"

/* So many lives that have ended stay: one part in so many of the detail, and no fewer than this. */
#define ENDED_PART 8
#define LEAST_ENDED 16U

struct life {
	uint64_t made;
	uint64_t ended;
	uint64_t unmapped[2]; /* the first and the last time */
	uint64_t occasions; /* the process's, when it was made */
	bool kept;
	bool region;
};

static void keep_life(struct plan *plan, struct process_plan *own, struct life *life)
{
	if (life->kept)
		return;
	life->kept = true;
	plan_keep(plan, own, life->made);
	plan_keep(plan, own, life->unmapped[0]);
	plan_keep(plan, own, life->unmapped[1]);
	plan_keep(plan, own, life->ended);
}

void churn_keep(struct plan *plan, struct process_plan *own, bool all)
{
	while (own->ended.count)
		keep_life(plan, own, fifo_pop(&own->ended, sizeof(struct life)));
	if (all)
		map_for_each(&own->lives, entry)
			keep_life(plan, own, entry->value);
}

static void begin_life(struct plan *plan, struct process_plan *own, struct map_key key)
{
	struct life *life = map_obtain(&own->lives, key, sizeof(*life));

	while (own->ended.count > MAX(plan->detail / ENDED_PART, LEAST_ENDED)) {
		own->forgets_regions |=
			((struct life *)fifo_pop(&own->ended, sizeof(*life)))->region;
		own->optional += 2;
	}
	plan->out_of_memory |= !life;
	if (!life)
		return;
	/* The end of an earlier one with its number was not seen. */
	keep_life(plan, own, life);
	*life = (struct life){ plan->serial, .occasions = own->occasions, .region = !key.high };
}

static void end_life(struct plan *plan, struct process_plan *own, struct map_key key)
{
	struct life *life = map_remove(&own->lives, key), *ended;

	if (!life || life->kept)
		plan_keep(plan, own, plan->serial);
	if (life && !life->kept) {
		life->ended = plan->serial;
		if (life->occasions != own->occasions)
			keep_life(plan, own, life);
		else if ((ended = fifo_push(&own->ended, sizeof(*ended))))
			*ended = *life;
		else
			plan->out_of_memory = true;
	}
	free(life);
}

static void note_unmapping(struct plan *plan, struct process_plan *own, struct life *life)
{
	if (!life || life->kept)
		plan_keep(plan, own, plan->serial);
	else
		life->unmapped[!!life->unmapped[0]] = plan->serial;
}

/* An event that is always kept names it, so its end must be kept too. */
static void pin(struct plan *plan, struct process_plan *own, struct map_key key)
{
	struct life *life = map_get(&own->lives, key);

	if (life)
		keep_life(plan, own, life);
}

void churn_add_event(struct plan *plan, struct process_plan *own, const struct event *event)
{
	const struct ev_call *call = event_call(event);
	const union ev_any *e = &event->as;

	if (call && call->ret)
		return;
	switch (event->type) {
	case EV_REG_MR:
		return begin_life(plan, own, MAP_KEY(0, e->reg_mr.mr.mr));
	case EV_CREATE_AH:
		return begin_life(plan, own, MAP_KEY(1, e->create_ah.ah.ah));
	case EV_DEREG_MR:
		return end_life(plan, own, MAP_KEY(0, e->dereg_mr.mr.mr));
	case EV_DESTROY_AH:
		return end_life(plan, own, MAP_KEY(1, e->destroy_ah.ah.ah));
	case EV_MR_UNMAPPED:
		return note_unmapping(plan, own,
				      map_get(&own->lives, MAP_KEY(0, e->mr_unmapped.mr)));
	case EV_STATE_MR:
	case EV_REREG_MR:
		return pin(plan, own, MAP_KEY(0, e->state_mr.mr));
	case EV_STATE_AH:
		return pin(plan, own, MAP_KEY(1, e->state_ah.ah));
	default:
		return;
	}
}
