// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Memory regions. Nothing is pinned, but a region is checked and charged as if it were. */
#include <stdlib.h>

#include "providers/shm/memory.h"
#include "providers/shm/ops.h"
#include "util/memlock.h"

/* Since Linux 5.16, and in systemd. */
#define DEFAULT_MEMLOCK (8 << 20)

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#define ACCESS_CHANGES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_KNOWN                                                                             \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | ACCESS_CHANGES | IBV_ACCESS_MW_BIND | \
	 IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE)

static size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

static size_t page_count(const struct shm_mr *mr)
{
	size_t page = page_size();

	return ((uintptr_t)mr->memory % page + mr->length + page - 1) / page;
}

static int check_arguments(const struct shm_mr *mr)
{
	if (mr->access & IBV_ACCESS_ON_DEMAND)
		return EOPNOTSUPP;
	if ((mr->access & ~ACCESS_KNOWN) ||
	    ((mr->access & ACCESS_CHANGES) && !(mr->access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	if (!mr->length || mr->length > UINTPTR_MAX - page_size() - (uintptr_t)mr->memory ||
	    (uintptr_t)mr->memory > UINTPTR_MAX - page_size() ||
	    (mr->iova - (uintptr_t)mr->memory) % page_size())
		return EINVAL;
	return 0;
}

/* Faults the pages in, as pinning would. Linux before 5.14 can only say that they are mapped. */
static int check_pages(const struct shm_mr *mr)
{
	int advice = mr->access & IBV_ACCESS_LOCAL_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	uint8_t *start = mr->memory - (uintptr_t)mr->memory % page_size();
	size_t size = page_count(mr) * page_size();

	if (madvise(start, 0, advice))
		return msync(start, size, MS_ASYNC) ? EFAULT : 0;
	return madvise(start, size, advice) ? EFAULT : 0;
}

static void refund(struct engine *engine, size_t pages)
{
	engine_lock(engine);
	engine->locked_pages -= pages;
	engine_unlock(engine);
}

/*
 * A host with an adapter has its limit raised, since UCX and MPI register far more than Linux
 * allows by default, and a user cannot do that. So shm0 holds a process only to a limit that
 * someone chose.
 */
static uint64_t lockable_bytes(void)
{
	const char *strict = getenv("IBVTRACE_SHM_MEMLOCK");
	uint64_t limit = memlock_limit(0);

	return limit != DEFAULT_MEMLOCK || (strict && !strcmp(strict, "1")) ? limit : UINT64_MAX;
}

/* Checks a region, and charges it to RLIMIT_MEMLOCK less the pages that it will replace. */
static int admit(struct engine *engine, const struct shm_mr *mr, size_t replaced)
{
	uint64_t allowed = lockable_bytes() / page_size();
	size_t pages;
	int ret = check_arguments(mr);

	if (ret || !engine_lock(engine))
		return ret ?: EIO;
	pages = page_count(mr);
	if (!allowed)
		ret = EPERM;
	else if (engine->locked_pages - replaced + pages > allowed)
		ret = ENOMEM;
	else
		engine->locked_pages += pages;
	engine_unlock(engine);
	if (!ret && (ret = check_pages(mr)))
		refund(engine, pages);
	return ret;
}

/* The table stays half empty and is used in turn, so that a stale key stays invalid for long. */
static int assign_key(struct engine *engine, struct shm_mr *mr)
{
	if (engine->mr_count >= engine->mr_slots / 2 && engine->mr_slots < MAX_MR) {
		uint32_t slots = engine->mr_slots ? 2 * engine->mr_slots : 1024;
		struct shm_mr **larger = reallocarray(engine->mrs, slots, sizeof(*larger));

		if (!larger)
			return ENOMEM;
		memset(larger + engine->mr_slots, 0, (slots - engine->mr_slots) * sizeof(*larger));
		engine->mrs = larger;
		engine->mr_slots = slots;
	}
	if (engine->mr_count == MAX_MR - 1)
		return ENOMEM;
	do {
		if (++engine->mr_cursor == engine->mr_slots) {
			engine->mr_cursor = 1;
			engine->mr_turn++;
		}
	} while (engine->mrs[engine->mr_cursor]);
	engine->mrs[engine->mr_cursor] = mr;
	engine->mr_count++;
	mr->ibv.handle = engine->mr_cursor;
	mr->ibv.lkey = mr->ibv.rkey = mr->key = engine->mr_cursor << 8 | (engine->mr_turn & 0xff);
	mr->pd->users++;
	return 0;
}

struct ibv_mr *shm_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct engine *engine = engine_of(pd->context);
	struct shm_mr *mr = malloc(sizeof(*mr));
	int ret;

	if (!mr)
		return NULL;
	*mr = (struct shm_mr){
		.pd = to_pd(pd),
		.memory = addr,
		.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
		.length = length,
		.access = access,
	};
	ret = admit(engine, mr, 0);
	if (ret)
		goto err_free;
	engine_lock(engine);
	ret = assign_key(engine, mr);
	engine_unlock(engine);
	if (ret)
		goto err_refund;
	return &mr->ibv;

err_refund:
	refund(engine, page_count(mr));
err_free:
	free(mr);
	return null_with(ret);
}

int shm_rereg_mr(struct ibv_mr *ibv, int flags, struct ibv_pd *pd, void *addr, size_t length,
		 int access)
{
	struct engine *engine = engine_of(ibv->context);
	struct shm_mr *mr = to_mr(ibv), changed = *mr;
	int ret;

	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		changed.memory = addr;
		changed.iova = (uintptr_t)addr;
		changed.length = length;
	}
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		changed.access = access;
	if (flags & IBV_REREG_MR_CHANGE_PD) {
		if (!pd || pd->context != ibv->context)
			return fail_with(EINVAL);
		changed.pd = to_pd(pd);
	}
	ret = admit(engine, &changed, page_count(mr));
	if (ret)
		return fail_with(ret);
	engine_enter(engine);
	engine->locked_pages -= page_count(mr);
	mr->pd->users--;
	*mr = changed;
	mr->pd->users++;
	engine_unlock(engine);
	return 0;
}

static void release(struct engine *engine, struct shm_mr *mr)
{
	engine->mrs[KEY_SLOT(mr->key)] = NULL;
	engine->mr_count--;
	engine->locked_pages -= page_count(mr);
	mr->pd->users--;
	free(mr);
}

int shm_dereg_mr(struct ibv_mr *mr)
{
	struct engine *engine = engine_of(mr->context);

	if (!engine_enter(engine))
		return 0;
	release(engine, to_mr(mr));
	engine_unlock(engine);
	return 0;
}

void mrs_abandon(struct shm_context *context)
{
	struct engine *engine = context->engine;

	for (uint32_t i = 0; i < engine->mr_slots; i++)
		if (engine->mrs[i] && engine->mrs[i]->pd->ibv.context == &context->ibv)
			release(engine, engine->mrs[i]);
}
