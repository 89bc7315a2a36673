// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * rdma_cm on a host that has a real device too. Each channel then has the kernel's behind it, and
 * each new ID has a twin there, with the same handle. Its first address decides whose it is:
 *
 * - An address of a real device, or of another host: we forget the ID, and pass on every command
 *   whose handle we do not know.
 * - Loopback, or an address of this host that has no device: the twin stays idle.
 * - The wildcard: both are bound to the same port, and both listen.
 */
#include "providers/shm/cm/cm.h"

int cm_kernel_execute(const struct cm_channel *channel, const struct cm_command *command)
{
	size_t size = sizeof(command->header) + command->header.in;

	return write(channel->kernel, command, size) < 0 ? errno : 0;
}

static int bind_in_kernel(const struct cm_channel *channel, uint32_t handle,
			  const union cm_address *address)
{
	struct cm_command command = {
		.header = { RDMA_USER_CM_CMD_BIND, sizeof(command.bind) },
		.bind = { .id = handle, .addr_size = cm_address_size(address) },
	};

	memcpy(&command.bind.addr, address, sizeof(*address));
	return cm_kernel_execute(channel, &command);
}

int cm_kernel_bind_twin(struct cm_id *id)
{
	int ret = bind_in_kernel(id->channel, id->handle, &id->source);

	id->twin_is_bound = !ret;
	return ret;
}

/* Only the kernel knows which addresses its devices have, so we bind a spare ID to find out. */
static bool has_device(const struct cm_id *id, union cm_address address)
{
	uint32_t handle = 0, events = 0;
	struct cm_command command = {
		.header = { RDMA_USER_CM_CMD_CREATE_ID, sizeof(command.create_id), sizeof(handle) },
		.create_id = { .response = (uintptr_t)&handle, .ps = RDMA_PS_TCP },
	};
	int ret;

	if (cm_kernel_execute(id->channel, &command))
		return true;
	address.v4.sin_port = 0;
	ret = bind_in_kernel(id->channel, handle, &address);
	command = (struct cm_command){
		.header = { RDMA_USER_CM_CMD_DESTROY_ID, sizeof(command.destroy_id),
			    sizeof(events) },
		.destroy_id = { .response = (uintptr_t)&events, .id = handle },
	};
	cm_kernel_execute(id->channel, &command);
	return ret != ENODEV && ret != EADDRNOTAVAIL;
}

bool cm_kernel_serves(const struct cm_id *id, const union cm_address *address)
{
	if (!id->has_twin || id->on_device)
		return false;
	if (!cm_address_size(address))
		return true;
	if (cm_is_wildcard(address) || cm_is_loopback(address))
		return false;
	return !cm_is_local(address) || has_device(id, *address);
}
