// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/memory/target.h"

#include <errno.h>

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
	return target;
}

void target_close(struct target *target)
{
	if (!target)
		return;
	remote_close(&target->remote);
	map_clear(&target->numbers, free);
	free(target);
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
