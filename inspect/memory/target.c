// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/memory/target.h"

#include <errno.h>

#include "abi/remote/heap.h"
#include "abi/remote/providers.h"
#include "abi/verbs_abi.h"
#include "format/shm_root.h"
#include "util/clock.h"

uint32_t target_number(struct target *target, enum target_kind kind, uint64_t address)
{
	uint32_t *number;

	if (!address)
		return 0;
	number = map_obtain(&target->numbers, MAP_KEY(kind, address), sizeof(*number));
	if (!number) {
		target->out_of_memory = true;
		return 0;
	}
	if (!*number)
		*number = ++target->last_numbers[kind];
	return *number;
}

bool target_first_visit(struct target *target, enum target_kind kind, uint64_t address)
{
	if (!address || map_get(&target->listed, MAP_KEY(kind, address)))
		return false;
	target->out_of_memory |= !map_put(&target->listed, MAP_KEY(kind, address), target);
	return true;
}

static int explain(pid_t pid, int cause, struct error *error)
{
	errno = cause;
	if (cause == ESRCH)
		error_set(error, "process %d has ended", pid);
	else
		error_errno(error, "cannot read the memory of process %d", pid);
	errno = cause;
	return -1;
}

struct target *target_open(pid_t pid, struct error *error)
{
	struct target *target = calloc(1, sizeof(*target));

	if (!target || remote_open(&target->remote, pid)) {
		int cause = errno;

		target_close(target);
		explain(pid, cause, error);
		return NULL;
	}
	target->shm_root = remote_find_root(&target->remote, SHM_ROOT_LIBRARY, SHM_ROOT_MAGIC);
	registry_open(target);
	target_search(target);
	return target;
}

void target_close(struct target *target)
{
	if (!target)
		return;
	remote_close(&target->remote);
	map_clear(&target->numbers, free);
	map_clear(&target->no_contexts, NULL);
	map_clear(&target->qp_states, free);
	free(target->contexts.items);
	free(target->objects.items);
	free(target);
}

bool target_read_object(struct target *target, const struct found_object *object, void *bytes,
			size_t size)
{
	return remote_read(&target->remote, object->address, bytes, size) &&
	       (!object->context || !memcmp(bytes, &object->context, sizeof(object->context))) &&
	       (!object->block ||
		heap_block_in_use(&target->remote, object->block, object->block_size));
}

/* Only the heap or the tracer shows that these are alive: MRs, and all objects of an unknown
 * provider. */
static void add_plain_objects(struct target *target, const struct found_context *context)
{
	bool all = context->device.provider == LOOK_OTHER;
	union {
		struct ibv_mr mr;
		struct ibv_cq cq;
		struct ibv_qp qp;
	} verbs;

	array_for_each(&target->objects, object) {
		if (object->context != context->address || !(object->block || object->registered) ||
		    (!all && object->kind != TARGET_MR) ||
		    !target_first_visit(target, object->kind, object->address))
			continue;
		if (object->kind == TARGET_MR &&
		    target_read_object(target, object, &verbs, sizeof(verbs.mr)))
			TARGET_ADD(target, mrs, describe_mr(target, object->address, &verbs.mr));
		if (object->kind == TARGET_CQ &&
		    target_read_object(target, object, &verbs, sizeof(verbs.cq)))
			TARGET_ADD(target, cqs, describe_cq(target, object->address, &verbs.cq));
		if (object->kind == TARGET_QP &&
		    target_read_object(target, object, &verbs, sizeof(verbs.qp)))
			TARGET_ADD(target, qps, describe_qp(target, object->address, &verbs.qp));
	}
}

static void look_at_context(struct target *target, struct found_context context)
{
	struct remote_context now;

	if (!remote_read_context(&target->remote, context.address, &now) ||
	    strcmp(now.device, context.device.name) != 0)
		return;
	context.device.cmd_fd = now.cmd_fd;
	TARGET_ADD(target, devices, context.device);
	if (context.device.provider == LOOK_RXE)
		look_at_rxe(target, context.address);
	else if (context.device.provider == LOOK_MLX5)
		look_at_mlx5(target, context.address);
	add_plain_objects(target, &context);
}

int target_look(struct target *target, struct look *look, struct error *error)
{
	struct remote *remote = &target->remote;
	int cause;

	*look = (struct look){ .time_ns = clock_now_ns() };
	if (remote_refresh(remote))
		return explain(remote->pid, errno, error);
	target->look = look;
	look->has_tracer = remote_has_library(remote, VERBS_ADOPT_LIBRARY);
	look_at_shm(target);
	registry_look(target);
	for (size_t i = 0; i < target->contexts.count; i++)
		look_at_context(target, target->contexts.items[i]);
	look->partial |= target->partial || remote->swapped;
	map_clear(&target->listed, NULL);
	/* If it ended meanwhile, some of its objects only seem to have gone. */
	cause = remote_refresh(remote) ? errno : target->out_of_memory ? ENOMEM : 0;
	if (!cause)
		return 0;
	look_free(look);
	return explain(remote->pid, cause, error);
}

void look_free(struct look *look)
{
	free(look->devices.items);
	free(look->qps.items);
	free(look->srqs.items);
	free(look->cqs.items);
	free(look->mrs.items);
	*look = (struct look){};
}
