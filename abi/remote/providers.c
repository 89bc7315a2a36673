// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/remote/providers.h"

#include <stdio.h>
#include <sys/stat.h>

#include <rdma/rdma_user_rxe.h>

#include "util/macros.h"

#define KERNEL_DEVICE "uverbs"

bool remote_read_context(struct remote *remote, uint64_t address, struct remote_context *context)
{
	const struct remote_mapping *provider;
	struct ibv_context verbs;
	struct {
		struct ibv_device verbs;
		uint64_t provider_table;
	} device;
	struct stat link;
	char path[64];

	if (!REMOTE_GET(remote, address, &verbs) || verbs.abi_compat != __VERBS_ABI_IS_EXTENDED ||
	    verbs.cmd_fd < 0 || !REMOTE_GET(remote, verbs.device, &device) ||
	    strncmp(device.verbs.dev_name, KERNEL_DEVICE, strlen(KERNEL_DEVICE)) != 0 ||
	    !memchr(device.verbs.name, '\0', sizeof(device.verbs.name)))
		return false;
	provider = remote_mapping_at(remote, device.provider_table);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", remote->pid, verbs.cmd_fd);
	if (!provider || lstat(path, &link))
		return false;
	memcpy(context->device, device.verbs.name, sizeof(context->device));
	memcpy(context->library, provider->name, sizeof(context->library));
	context->cmd_fd = verbs.cmd_fd;
	return true;
}

/* librxe keeps what the kernel told it to map, and then where it has mapped that. */
bool rxe_find_rings(struct remote *remote, uint64_t object, uint64_t *rings, unsigned int count)
{
	uint64_t words[80];
	unsigned int found = 0;

	if (!remote_read_most(remote, object, words, sizeof(words)))
		return false;
	for (size_t i = sizeof(struct mminfo) / sizeof(*words);
	     i < ARRAY_SIZE(words) && found < count; i++) {
		const struct remote_mapping *mapping = remote_mapping_at(remote, words[i]);
		struct mminfo told;

		/* Its context again: the next object has begun. */
		if (words[i] == words[0])
			break;
		if (!mapping || !mapping->device || mapping->start != words[i])
			continue;
		memcpy(&told, (char *)&words[i] - sizeof(told), sizeof(told));
		if (told.offset != mapping->offset || told.size > mapping->end - mapping->start ||
		    strncmp(mapping->name, KERNEL_DEVICE, strlen(KERNEL_DEVICE)) != 0)
			return false;
		rings[found++] = words[i];
	}
	return found == count;
}
