// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * mlx5dv_init_obj() tells a program where the rings of a verbs object are, so that it can drive
 * them itself. The call changes how libmlx5 treats a CQ, so we never make it. Instead the program's
 * own imports of it are redirected, and we read the answers that it gets.
 */
#include <dlfcn.h>

#include <infiniband/mlx5dv.h>

#include "abi/elf.h"
#include "trace/core/control.h"
#include "trace/core/devx.h"
#include "trace/core/lifecycle.h"
#include "trace/core/sampling.h"
#include "util/debug.h"

#define SYMBOL "mlx5dv_init_obj"
/* The one whose structs mlx5dv.h describes. */
#define VERSION "MLX5_1.2"
#define MAX_IMPORTS 32

typedef int init_obj_fn(struct mlx5dv_obj *obj, uint64_t types);
static _Atomic(init_obj_fn *) real_init_obj;

/* Under the lock. NULL if the object is not known or has been taken before. */
static struct direct *take(void *verbs, enum object_kind object_kind, enum direct_kind kind)
{
	struct tracked_object *object = registry_find(verbs, object_kind);
	struct direct *direct =
		object && !direct_of(object) ? direct_add(object->context, kind) : NULL;

	if (!direct || direct_bind(direct, object))
		return direct;
	direct_remove(direct);
	return NULL;
}

static void took_cq(const struct call *call, struct ibv_cq *verbs, const struct mlx5dv_cq *rings)
{
	struct direct *cq;

	control_adopt_cq(call, verbs);
	core_lock();
	cq = take(verbs, OBJECT_CQ, DIRECT_CQ);
	if (cq) {
		direct_set_number(cq, rings->cqn);
		cq->cq.ring = (struct mlx5_completion_ring){ (uintptr_t)rings->buf, rings->cqe_cnt,
							     rings->cqe_size };
	}
	core_unlock();
}

static void took_srq(struct ibv_srq *verbs, const struct mlx5dv_srq *rings)
{
	struct direct *srq;

	core_lock();
	srq = take(verbs, OBJECT_SRQ, DIRECT_SRQ);
	srq = srq ?: direct_of(registry_find(verbs, OBJECT_SRQ));
	if (srq) {
		srq->doorbell = (uintptr_t)rings->dbrec;
		if (rings->comp_mask & MLX5DV_SRQ_MASK_SRQN)
			direct_set_number(srq, rings->srqn);
	}
	core_unlock();
}

static void took_qp(const struct call *call, struct ibv_qp *verbs, const struct mlx5dv_qp *rings)
{
	struct direct *qp;

	control_adopt_qp(call, verbs);
	core_lock();
	qp = take(verbs, OBJECT_QP, DIRECT_QP);
	if (qp) {
		qp->doorbell = (uintptr_t)rings->dbrec;
		qp->qp.ring.address = (uintptr_t)rings->sq.buf;
		qp->qp.ring.blocks = rings->sq.stride == MLX5_BLOCK ? rings->sq.wqe_cnt : 0;
		sampling_follow(direct_qp(qp));
	}
	core_unlock();
}

static void took(struct ibv_context *verbs, const struct mlx5dv_obj *obj, uint64_t type)
{
	if (!registry_find(verbs, OBJECT_CONTEXT))
		return;

	struct call call __attribute__((cleanup(call_restore_errno))) =
		call_begin(verbs, NO_VERBS_OP, CALL_USES);

	if (type == MLX5DV_OBJ_CQ)
		took_cq(&call, obj->cq.in, obj->cq.out);
	else if (type == MLX5DV_OBJ_SRQ)
		took_srq(obj->srq.in, obj->srq.out);
	else
		took_qp(&call, obj->qp.in, obj->qp.out);
}

static int hooked_init_obj(struct mlx5dv_obj *obj, uint64_t types)
{
	int ret = real_init_obj(obj, types);

	if (!ret && types & MLX5DV_OBJ_CQ)
		took(obj->cq.in->context, obj, MLX5DV_OBJ_CQ);
	if (!ret && types & MLX5DV_OBJ_SRQ)
		took(obj->srq.in->context, obj, MLX5DV_OBJ_SRQ);
	if (!ret && types & MLX5DV_OBJ_QP)
		took(obj->qp.in->context, obj, MLX5DV_OBJ_QP);
	return ret;
}

/*
 * A slot that is yet to be bound leads into its own object, and will lead to what the global scope
 * offers, if anything. dladdr() also waits until no other thread is relocating the object.
 */
static bool will_call(struct elf_slot slot, const void *real)
{
	const void *global = dlsym(RTLD_DEFAULT, SYMBOL);
	Dl_info holder, target;

	if (!dladdr(slot.address, &holder))
		return false;
	return *slot.address == real ||
	       (dladdr(*slot.address, &target) && target.dli_fbase == holder.dli_fbase &&
		(!global || global == real));
}

void init_obj_watch(const void *libmlx5)
{
	struct elf_slot slots[MAX_IMPORTS];
	int count = elf_find_versioned_imports(SYMBOL, VERSION, slots, MAX_IMPORTS);
	init_obj_fn *real = NULL, *first = NULL;
	void *library = NULL;
	Dl_info info;

	if (count && dladdr(libmlx5, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (library)
		real = (init_obj_fn *)dlvsym(library, SYMBOL, VERSION);
	if (real && (atomic_compare_exchange_strong(&real_init_obj, &first, real) || first == real))
		for (int i = 0; i < count; i++)
			if (will_call(slots[i], real) && elf_write(slots[i], hooked_init_obj))
				debug_say("hooked an import of " SYMBOL "()");
	if (count)
		dlerror();
}
