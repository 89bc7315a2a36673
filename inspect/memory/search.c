// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds the objects of kernel devices, to which no library keeps a list.
 *
 * A CQ, QP or MR begins with the address of its context, and has a shape that little else has. So
 * we walk malloc's heaps and look at the start of each small block, and large blocks cost nothing.
 *
 * That fails with another allocator, and takes too long in gigabytes of small blocks. Then we look
 * at every word, for a limited time, and at likely places first. This finds freed objects too, so
 * what it finds counts only if the provider's reader can show that it is alive. On mlx5, any one CQ
 * is enough: it leads to the context, whose tables lead to all the rest.
 */
#include <stdio.h>
#include <sys/param.h>

#include "abi/remote/heap.h"
#include "abi/remote/providers.h"
#include "abi/remote/ucx.h"
#include "inspect/memory/target.h"
#include "util/clock.h"

#define VERBS_LIBRARY "libibverbs"
#define WALK_TIME_NS (1200 * NS_PER_MS)
#define SCAN_TIME_NS (1200 * NS_PER_MS)
#define SCAN_STEP (128U << 10)
#define NEIGHBOURHOOD (32ULL << 20)
/* An MR's block is a little larger than its struct of verbs.h. */
#define MAX_MR_BLOCK 128
#define MAX_QUEUE_BLOCK 4096
#define MAX_GUESSES (1U << 20)

struct scan_range {
	uint64_t start, end;
	bool backwards;
};

struct object_search {
	struct target *target;
	struct remote *remote;
	bool has_ucx;
	struct map seen;
	ARRAY(struct found_object) mr_guesses; /* whose contexts may not be known yet */
	ARRAY(struct scan_range) ranges;
};

static enum look_provider provider_in(const char *library)
{
	if (!strncmp(library, "libmlx5", strlen("libmlx5")))
		return LOOK_MLX5;
	return strncmp(library, "librxe", strlen("librxe")) ? LOOK_OTHER : LOOK_RXE;
}

static const struct found_context *known_context(const struct target *target, uint64_t address)
{
	array_for_each(&target->contexts, context)
		if (context->address == address)
			return context;
	return NULL;
}

const struct found_context *target_context(struct target *target, uint64_t address)
{
	const struct found_context *known = known_context(target, address);
	struct found_context *context;
	struct remote_context read;

	if (known || map_get(&target->no_contexts, MAP_KEY(0, address)))
		return known;
	if (!remote_read_context(&target->remote, address, &read)) {
		map_put(&target->no_contexts, MAP_KEY(0, address), target);
		return NULL;
	}
	context = array_add(&target->contexts);
	if (!context) {
		target->out_of_memory = true;
		return NULL;
	}
	context->address = address;
	context->device.context = target_number(target, TARGET_CONTEXT, address);
	context->device.provider = provider_in(read.library);
	context->device.cmd_fd = read.cmd_fd;
	snprintf(context->device.name, sizeof(context->device.name), "%s", read.device);
	return context;
}

static void keep(struct object_search *search, struct found_object object)
{
	struct found_object *kept;

	if (map_get(&search->seen, MAP_KEY(object.kind, object.address)))
		return;
	kept = array_add(&search->target->objects);
	if (kept && map_put(&search->seen, MAP_KEY(object.kind, object.address), search))
		*kept = object;
	else
		search->target->out_of_memory = true;
}

static bool may_point(uint64_t word)
{
	return word > UINT16_MAX && !(word >> 56) && !(word % sizeof(word));
}

static bool points_to_data(const struct object_search *search, const void *pointer)
{
	const struct remote_mapping *mapping;

	if (!may_point((uintptr_t)pointer))
		return false;
	mapping = remote_mapping_at(search->remote, (uintptr_t)pointer);
	return mapping && mapping->writable && mapping->anonymous;
}

static bool belongs_to(struct object_search *search, const void *object, const void *context)
{
	const void *owner;

	return REMOTE_GET(search->remote, object, &owner) && owner == context;
}

static bool is_qp(struct object_search *search, const uint64_t *words)
{
	struct ibv_qp qp;

	memcpy(&qp, words, offsetof(struct ibv_qp, mutex));
	return qp.qp_num && !(qp.qp_num >> 24) && qp.state <= IBV_QPS_ERR &&
	       qp.qp_type >= IBV_QPT_RC && qp.qp_type <= IBV_QPT_DRIVER &&
	       points_to_data(search, qp.pd) && points_to_data(search, qp.send_cq) &&
	       points_to_data(search, qp.context) && target_context(search->target, words[0]) &&
	       belongs_to(search, qp.pd, qp.context) && belongs_to(search, qp.send_cq, qp.context);
}

/* A CQ of mlx5 or rxe has room for one less than a power of two. */
static bool is_cq(struct object_search *search, const uint64_t *words)
{
	struct ibv_cq cq;

	memcpy(&cq, words, offsetof(struct ibv_cq, cond));
	return cq.cqe > 0 && cq.cqe < 1 << 24 && is_power_of_two(cq.cqe + 1) &&
	       !cq.mutex.__data.__kind && !cq.mutex.__data.__count &&
	       (!cq.channel || points_to_data(search, cq.channel)) &&
	       points_to_data(search, cq.context) && target_context(search->target, words[0]) &&
	       (!cq.channel || belongs_to(search, cq.channel, cq.context));
}

/* Its keys are usually the same, and its memory is mapped unless it is a GPU's. An AH has neither.
 */
static bool may_be_mr(const struct object_search *search, const uint64_t *words, size_t size)
{
	struct ibv_mr mr;

	memcpy(&mr, words, sizeof(mr));
	return size >= sizeof(mr) + sizeof(uint64_t) && size <= MAX_MR_BLOCK && mr.length &&
	       !(mr.length >> 47) && mr.lkey &&
	       (mr.rkey == mr.lkey || !mr.rkey ||
		remote_mapping_at(search->remote, (uintptr_t)mr.addr)) &&
	       points_to_data(search, mr.context) && points_to_data(search, mr.pd);
}

static void try_queue(struct object_search *search, const uint64_t *words,
		      struct found_object object)
{
	object.context = words[0];
	object.kind = is_qp(search, words) ? TARGET_QP : TARGET_CQ;
	if (object.kind == TARGET_QP || is_cq(search, words))
		keep(search, object);
}

static void try_ucx(struct object_search *search, const uint64_t *words, struct found_object object)
{
	struct ucx_cq cq;
	struct ucx_qp qp;
	uint64_t context;

	for (size_t i = 0; (i + 6) * sizeof(*words) <= object.block_size; i++) {
		object.address = object.block + i * sizeof(*words);
		if (ucx_decode_cq(search->remote, words + i, &cq)) {
			object.kind = TARGET_UCX_CQ;
			keep(search, object);
		} else if (ucx_decode_qp(search->remote, words + i, &qp) &&
			   REMOTE_GET(search->remote, qp.devx_object, &context) &&
			   target_context(search->target, context)) {
			object.kind = TARGET_UCX_QP;
			keep(search, object);
		}
	}
}

static void visit_block(void *argument, uint64_t address, const uint64_t *words, size_t size)
{
	struct found_object object = { .address = address, .block = address, .block_size = size };
	struct object_search *search = argument;
	struct found_object *guess;

	if (search->has_ucx)
		try_ucx(search, words, object);
	if (!may_point(words[0]))
		return;
	if (size > sizeof(struct ibv_qp)) {
		try_queue(search, words, object);
	} else if (search->mr_guesses.count < MAX_GUESSES && may_be_mr(search, words, size) &&
		   (guess = array_add(&search->mr_guesses))) {
		*guess = object;
		guess->kind = TARGET_MR;
		guess->context = words[0];
	}
}

/* The heaps take turns, so that a huge one does not hide the others. */
static void walk_heaps(struct object_search *search, remote_heaps *heaps)
{
	uint64_t deadline = clock_now_ns() + WALK_TIME_NS;
	/* UCX keeps its CQs in large structs. */
	size_t largest = search->has_ucx ? HEAP_BLOCK_MAX : MAX_QUEUE_BLOCK;

	for (bool more = true; more;) {
		more = false;
		array_for_each(heaps, heap)
			if (clock_now_ns() < deadline)
				more |= heap_walk(search->remote, heap, largest, visit_block,
						  search);
	}
}

static void add_range(struct object_search *search, uint64_t start, uint64_t end, bool backwards)
{
	struct scan_range *range = array_add(&search->ranges);

	if (range)
		*range = (struct scan_range){ start, end, backwards };
	else
		search->target->out_of_memory = true;
}

static void scan_step(struct object_search *search, struct scan_range *range)
{
	uint64_t words[SCAN_STEP / sizeof(uint64_t) + HEAP_WORDS_READABLE];
	uint64_t size = MIN(SCAN_STEP, range->end - range->start);
	uint64_t start = range->backwards ? range->end - size : range->start;

	if (range->backwards)
		range->end -= size;
	else
		range->start += size;
	if (!remote_read_most(search->remote, start, words,
			      size + HEAP_WORDS_READABLE * sizeof(*words)))
		return;
	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (may_point(words[i]))
			try_queue(search, words + i,
				  (struct found_object){ .address = start + i * sizeof(*words) });
}

/* Returns whether it got to the end of every range. */
static bool scan_ranges(struct object_search *search, uint64_t deadline)
{
	while (search->ranges.count) {
		for (size_t i = search->ranges.count; i--;) {
			struct scan_range *range = &search->ranges.items[i];

			if (clock_now_ns() > deadline)
				return false;
			scan_step(search, range);
			if (range->start == range->end)
				*range = search->ranges.items[--search->ranges.count];
		}
	}
	return true;
}

/* libibverbs points to its devices, and a program makes its first objects soon after those. */
static void add_neighbourhoods(struct object_search *search)
{
	uint64_t words[512], last = 0;

	array_for_each(&search->remote->mappings, library) {
		if (!library->writable ||
		    strncmp(library->name, VERBS_LIBRARY, strlen(VERBS_LIBRARY)) != 0 ||
		    !REMOTE_GET(search->remote, library->start, &words))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			const struct remote_mapping *mapping =
				remote_mapping_at(search->remote, words[i]);

			if (!mapping || !mapping->anonymous || !may_point(words[i]) ||
			    words[i] / SCAN_STEP == last / SCAN_STEP)
				continue;
			last = words[i];
			add_range(search, last, MIN(last + NEIGHBOURHOOD, mapping->end), false);
		}
	}
}

static void scan_the_rest(struct object_search *search, const remote_heaps *heaps)
{
	uint64_t deadline = clock_now_ns() + SCAN_TIME_NS;
	bool other_allocator = !search->target->contexts.count;

	/* What was allocated last lies at a heap's end. */
	array_for_each(heaps, heap)
		if (!heap->done)
			add_range(search, heap->next, heap->end, true);
	/* A scan does not find MRs or UCX's queues. */
	search->target->partial = search->ranges.count;
	if (!search->ranges.count && !other_allocator)
		return;
	add_neighbourhoods(search);
	array_for_each(&search->remote->mappings, mapping)
		if (other_allocator && mapping->anonymous && mapping->writable)
			add_range(search, mapping->start, mapping->end, false);
	search->target->partial |= !scan_ranges(search, deadline);
}

void target_search(struct target *target)
{
	struct object_search search = { .target = target, .remote = &target->remote };
	remote_heaps heaps = {};

	if (!remote_has_library(search.remote, "uverbs") &&
	    (shm_is_open(target) || !remote_has_library(search.remote, VERBS_LIBRARY)))
		return;
	search.has_ucx = remote_has_library(search.remote, UCX_LIBRARY);
	/* The tracer knows all but how far UCX has polled. */
	if (registry_has_contexts(target) && !search.has_ucx)
		return;
	target->out_of_memory |= !heaps_find(search.remote, &heaps);
	walk_heaps(&search, &heaps);
	scan_the_rest(&search, &heaps);
	array_for_each(&search.mr_guesses, mr) {
		struct ibv_mr verbs;

		if (known_context(target, mr->context) &&
		    REMOTE_GET(search.remote, mr->address, &verbs) &&
		    belongs_to(&search, verbs.pd, verbs.context))
			keep(&search, *mr);
	}
	map_clear(&search.seen, NULL);
	free(search.mr_guesses.items);
	free(search.ranges.items);
	free(heaps.items);
}
