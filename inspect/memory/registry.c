// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Takes the objects of kernel devices from the tracer's registry (format/tracer_root.h). It knows
 * exactly which are alive, where the rings of DevX are, and what the program has set. MRs may also
 * wait outside it (format/deferred_tables.h).
 */
#include <sys/param.h>

#include "abi/verbs_abi.h"
#include "format/deferred_tables.h"
#include "format/tracer_root.h"
#include "inspect/memory/target.h"

/* We cannot take the tracer's lock, so a walk may follow an entry that is being removed. */
#define MAX_WALKS 8
#define MAX_ENTRIES (1U << 20)
#define MAX_ENTRY_START 256

struct registry_entry {
	uint64_t address, next, verbs, owner;
	bool dying;
};

typedef ARRAY(struct registry_entry) registry_entries;

struct deferred_mr {
	uint64_t verbs, owner;
	struct ev_mr state;
};

typedef ARRAY(struct deferred_mr) deferred_mrs;

#define OFFSET(name) (target->tracer.fields[TRACER_##name].offset)
#define GET(base, name, object) REMOTE_GET(&target->remote, (base) + OFFSET(name), object)

bool registry_open(struct target *target)
{
#define SIZE(name, type, owner, member) [TRACER_##name] = sizeof(type),
	static const uint32_t sizes[] = { TRACER_FIELDS(SIZE) };
	uint64_t root = remote_find_root(&target->remote, VERBS_ADOPT_LIBRARY, TRACER_ROOT_MAGIC);
	bool sound = root && REMOTE_GET(&target->remote, root, &target->tracer);

	for (int i = 0; sound && i < TRACER_FIELD_COUNT; i++)
		sound = target->tracer.fields[i].size == sizes[i] &&
			(i > TRACER_OWNER ||
			 target->tracer.fields[i].offset + sizes[i] <= MAX_ENTRY_START);
	if (!sound)
		target->tracer.contexts = NULL;
	else
		target->deferred_root =
			remote_find_root(&target->remote, VERBS_ADOPT_LIBRARY, DEFERRED_ROOT_MAGIC);
	return sound;
}

static bool read_entry(struct target *target, uint64_t address, struct registry_entry *entry)
{
	uint8_t bytes[MAX_ENTRY_START];

	if (!remote_read_most(&target->remote, address, bytes, sizeof(bytes)))
		return false;
	entry->address = address;
	entry->dying = bytes[OFFSET(DYING)];
	memcpy(&entry->next, bytes + OFFSET(NEXT), sizeof(entry->next));
	memcpy(&entry->verbs, bytes + OFFSET(VERBS), sizeof(entry->verbs));
	memcpy(&entry->owner, bytes + OFFSET(OWNER), sizeof(entry->owner));
	return true;
}

/* A walk counts only if it comes back to its sentinel. `owner` is 0 for the ring of contexts. */
static registry_entries read_ring(struct target *target, uint64_t sentinel, uint64_t owner)
{
	registry_entries entries = {};
	struct registry_entry entry, *kept;

	for (int walk = 0; walk < MAX_WALKS; walk++) {
		bool sound = read_entry(target, sentinel, &entry);

		entries.count = 0;
		for (uint32_t i = 0; sound && entry.next != sentinel; i++) {
			sound = i < MAX_ENTRIES && read_entry(target, entry.next, &entry) &&
				(!owner || entry.owner == owner);
			if (sound && !entry.dying && (kept = array_add(&entries)))
				*kept = entry;
			else
				target->out_of_memory |= sound && !entry.dying;
		}
		if (sound)
			return entries;
	}
	target->look->partial = true;
	entries.count = 0;
	return entries;
}

static void add_object(struct target *target, enum target_kind kind, uint64_t context,
		       const struct registry_entry *entry)
{
	struct found_object *object = array_add(&target->objects);

	if (object)
		*object = (struct found_object){ .kind = kind,
						 .address = entry->verbs,
						 .context = context,
						 .registered = true };
	target->out_of_memory |= !object;
}

static void add_mr(struct target *target, uint64_t context, uint64_t address, struct ev_mr state)
{
	struct ibv_mr verbs;
	struct look_mr mr;

	if (!state.mr || !REMOTE_GET(&target->remote, address, &verbs))
		return;
	if (state.kind == EV_MR_DEVX || state.kind == EV_MR_UMR)
		verbs = (struct ibv_mr){ (void *)(uintptr_t)context, .handle = EV_UNKNOWN };
	if ((uintptr_t)verbs.context != context || !target_first_visit(target, TARGET_MR, address))
		return;
	mr = describe_mr(target, address, &verbs);
	state.mr = mr.state.mr;
	state.pd = mr.state.pd;
	mr.state = state;
	mr.has_access = state.kind != EV_MR_UMR && state.kind != EV_MR_IMPORTED;
	TARGET_ADD(target, mrs, mr);
}

static void take_mr(struct target *target, uint64_t context, const struct registry_entry *entry)
{
	struct ev_mr state;

	if (GET(entry->address, MR, &state))
		add_mr(target, context, entry->verbs, state);
}

/* The key is read again, as the slot may have gone to another MR meanwhile. */
static void read_deferred_mr(struct target *target, uintptr_t key, uint64_t key_at,
			     uint64_t entry_at, deferred_mrs *mrs)
{
	struct deferred_entry entry;
	struct deferred_mr *mr;
	uintptr_t again;

	if (key <= DEFERRED_FLAGS || key & DEFERRED_DYING ||
	    !REMOTE_GET(&target->remote, entry_at, &entry) ||
	    !REMOTE_GET(&target->remote, key_at, &again) ||
	    (again ^ key) & ~(uintptr_t)DEFERRED_HELD)
		return;
	mr = array_add(mrs);
	if (mr)
		*mr = (struct deferred_mr){ key & ~(uintptr_t)DEFERRED_FLAGS,
					    (uintptr_t)entry.context, entry.mr };
	target->out_of_memory |= !mr;
}

/* Page by page, because one that has never held a key is not resident. */
static void read_deferred_level(struct target *target, uint64_t level, size_t slots,
				deferred_mrs *mrs)
{
	uintptr_t keys[512];
	const uint64_t entries = level + slots * sizeof(*keys);

	for (size_t first = 0, count; first < slots; first += count) {
		const uint64_t at = level + first * sizeof(*keys);

		count = MIN(slots - first,
			    ARRAY_SIZE(keys) - at / sizeof(*keys) % ARRAY_SIZE(keys));
		if (!remote_read(&target->remote, at, keys, count * sizeof(*keys)))
			continue;
		for (size_t i = 0; i < count; i++)
			read_deferred_mr(target, keys[i], at + i * sizeof(*keys),
					 entries + (first + i) * sizeof(struct deferred_entry),
					 mrs);
	}
}

static int oldest_first(const void *one, const void *other)
{
	const struct deferred_mr *a = one, *b = other;

	return (a->state.mr > b->state.mr) - (a->state.mr < b->state.mr);
}

static deferred_mrs read_deferred_mrs(struct target *target)
{
	struct deferred_root root;
	deferred_mrs mrs = {};

	if (!target->deferred_root)
		return mrs;
	if (!REMOTE_GET(&target->remote, target->deferred_root, &root) ||
	    root.entry_size != sizeof(struct deferred_entry)) {
		target->look->partial = true;
		return mrs;
	}
	for (int level = 0; level < DEFERRED_LEVELS && root.mrs.levels[level]; level++)
		read_deferred_level(target, (uintptr_t)root.mrs.levels[level],
				    DEFERRED_SLOTS(level), &mrs);
	if (mrs.count)
		qsort(mrs.items, mrs.count, sizeof(*mrs.items), oldest_first);
	return mrs;
}

static void take_cq(struct target *target, uint64_t context, const struct registry_entry *entry)
{
	struct ev_cq state;

	if (GET(entry->address, CQ, &state))
		add_object(target, state.origin == EV_ORIGIN_DEVX ? TARGET_DEVX_CQ : TARGET_CQ,
			   context, entry);
}

static void take_qp(struct target *target, uint64_t context, const struct registry_entry *entry)
{
	struct ev_state_qp *state =
		map_obtain(&target->qp_states, MAP_KEY(0, entry->verbs), sizeof(*state));

	target->out_of_memory |= !state;
	if (state && GET(entry->address, QP, state))
		add_object(target, state->qp.origin == EV_ORIGIN_DEVX ? TARGET_DEVX_QP : TARGET_QP,
			   context, entry);
}

static void take_members(struct target *target, const struct registry_entry *context,
			 enum tracer_field ring,
			 void (*take)(struct target *, uint64_t, const struct registry_entry *))
{
	uint64_t sentinel = context->address + target->tracer.fields[ring].offset - OFFSET(NEXT);
	registry_entries entries = read_ring(target, sentinel, context->address);

	array_for_each(&entries, entry)
		take(target, context->verbs, entry);
	free(entries.items);
}

void registry_look(struct target *target)
{
	uint32_t generation, used_in;
	registry_entries contexts;
	deferred_mrs deferred;
	size_t kept = 0;

	array_for_each(&target->objects, object)
		if (!object->registered)
			target->objects.items[kept++] = *object;
	target->objects.count = kept;
	map_clear(&target->qp_states, free);
	if (!target->tracer.contexts ||
	    !REMOTE_GET(&target->remote, target->tracer.generation, &generation))
		return;
	contexts = read_ring(target, (uintptr_t)target->tracer.contexts, 0);
	/* First, since an MR may move from there to its context's ring. */
	deferred = read_deferred_mrs(target);
	array_for_each(&contexts, context) {
		if (!GET(context->address, GENERATION, &used_in) || used_in != generation ||
		    !target_context(target, context->verbs))
			continue;
		take_members(target, context, TRACER_MRS, take_mr);
		array_for_each(&deferred, mr)
			if (mr->owner == context->address)
				add_mr(target, context->verbs, mr->verbs, mr->state);
		take_members(target, context, TRACER_CQS, take_cq);
		take_members(target, context, TRACER_QPS, take_qp);
	}
	free(deferred.items);
	free(contexts.items);
}

bool registry_has_contexts(struct target *target)
{
	uint64_t sentinel = (uintptr_t)target->tracer.contexts, first;

	return sentinel && GET(sentinel, NEXT, &first) && first != sentinel;
}

/* The state and the PSNs may have changed since the program set them. */
void registry_describe_qp(const struct target *target, uint64_t address, struct look_qp *qp)
{
	const struct ev_state_qp *state = map_get(&target->qp_states, MAP_KEY(0, address));
	struct ev_qp_attr *attr = &qp->state.attr;

	if (!state || state->qp.qp_num != qp->state.qp.qp_num)
		return;
	qp->state.qp.cap = state->qp.cap;
	qp->state.qp.sq_sig_all = state->qp.sq_sig_all;
	qp->state.qp.origin = state->qp.origin;
	qp->state.local = state->local;
	if (state->qp.origin == EV_ORIGIN_DEVX) {
		qp->last_set_state = state->attr.qp_state;
		qp->handle = EV_UNKNOWN;
	}
	*attr = state->attr;
	attr->attr_mask &= ~(IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_SQ_PSN | IBV_QP_RQ_PSN);
	attr->qp_state = attr->cur_qp_state = 0;
	attr->sq_psn = attr->rq_psn = 0;
}

bool registry_read_devx_cq(struct target *target, uint64_t address,
			   struct mlx5_completion_ring *ring)
{
	return GET(address - OFFSET(STAND_IN), CQ_RING, ring) && is_power_of_two(ring->entries);
}

bool registry_read_devx_qp(struct target *target, uint64_t address, struct libmlx5_qp *queues)
{
	uint64_t direct = address - OFFSET(STAND_IN);

	return GET(direct, DOORBELL, &queues->doorbell) &&
	       GET(direct, SEND_RING, &queues->sq.ring) &&
	       GET(direct, SEND_BLOCKS, &queues->sq.entries) && is_power_of_two(queues->sq.entries);
}
