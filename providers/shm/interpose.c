// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The functions of libibverbs that go to sysfs or the kernel and not to a provider. Preloading
 * puts these in their place. They answer for shm0, and pass on every other device.
 */
#include <endian.h>
#include <stdlib.h>

#include "providers/shm/cm/imports.h"
#include "providers/shm/ops.h"

#define DEFAULT_PKEY 0xffff

/* Private, but ibv_devinfo uses it. Type 0 is that of InfiniBand and RoCE v1. */
int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index, int *type);

static __thread bool importing;

EXPORT struct ibv_device **ibv_get_device_list(int *count)
{
	int saved_errno = errno, real = 0;
	__auto_type get_list = NEXT(ibv_get_device_list, "IBVERBS_1.1");
	struct ibv_device **list, **longer;

	cm_take_over();
	list = get_list ? get_list(&real) : null_with(ENOSYS);
	if (count)
		*count = real;
	/* A kernel without RDMA support gives no list at all. */
	if (!get_list || importing || !(longer = reallocarray(list, real + 2, sizeof(*list))))
		return list;
	/* The profiler may stand in for get_list, but not for this private function. */
	longer[real] = shm_device_get(
		library_function("ibv_cmd_alloc_pd", NULL, __builtin_return_address(0)));
	longer[real + 1] = NULL;
	if (count)
		*count += !!longer[real];
	errno = saved_errno;
	return longer;
}

/* A context of shm0 has the port's folder for its `cmd_fd`. */
static bool is_our_cmd_fd(int fd)
{
	int folder = shm_port_open_folder();
	struct stat ours, theirs;
	bool same;

	if (folder < 0)
		return false;
	same = !fstat(folder, &ours) && !fstat(fd, &theirs) && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
	close(folder);
	return same;
}

EXPORT struct ibv_context *ibv_import_device(int cmd_fd)
{
	struct ibv_context *context;

	if (is_our_cmd_fd(cmd_fd))
		return null_with(EOPNOTSUPP);
	/* It searches the list of devices, and expects a sysfs entry of each. */
	importing = true;
	context = NEXT(ibv_import_device, "IBVERBS_1.10")(cmd_fd);
	importing = false;
	return context;
}

EXPORT __be64 ibv_get_device_guid(struct ibv_device *device)
{
	if (!shm_owns(device))
		return NEXT(ibv_get_device_guid, "IBVERBS_1.1")(device);
	return htobe64(SHM_PORT_GUID);
}

/* Both the GID table and the P_Key table have one entry. */
static int check_entry(uint32_t port, uint32_t index)
{
	return fail_with(port != SHM_PORT_NUM || index ? EINVAL : 0);
}

EXPORT int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
	if (!shm_owns(context->device))
		return NEXT(ibv_query_gid, "IBVERBS_1.1")(context, port, index, gid);
	if (check_entry(port, index))
		return -1;
	*gid = port_gid();
	return 0;
}

EXPORT int ibv_query_gid_type(struct ibv_context *context, uint8_t port, unsigned int index,
			      int *type)
{
	if (!shm_owns(context->device))
		return NEXT(ibv_query_gid_type, NULL)(context, port, index, type);
	if (check_entry(port, index))
		return -1;
	*type = 0;
	return 0;
}

static int describe_gid(struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	if (flags || size < sizeof(*entry))
		return fail_with(EINVAL);
	*entry = (struct ibv_gid_entry){
		.gid = port_gid(),
		.port_num = SHM_PORT_NUM,
		.gid_type = IBV_GID_TYPE_IB,
	};
	return 0;
}

EXPORT int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port, uint32_t index,
			     struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	if (!shm_owns(context->device))
		return NEXT(_ibv_query_gid_ex, "IBVERBS_1.11")(context, port, index, entry, flags,
							       size);
	return check_entry(port, index) ?: describe_gid(entry, flags, size);
}

EXPORT ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
				    size_t count, uint32_t flags, size_t size)
{
	if (!shm_owns(context->device))
		return NEXT(_ibv_query_gid_table, "IBVERBS_1.11")(context, entries, count, flags,
								  size);
	return !count || describe_gid(entries, flags, size) ? -EINVAL : 1;
}

EXPORT int ibv_query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *pkey)
{
	if (!shm_owns(context->device))
		return NEXT(ibv_query_pkey, "IBVERBS_1.1")(context, port, index, pkey);
	if (check_entry(port, index))
		return -1;
	*pkey = htobe16(DEFAULT_PKEY);
	return 0;
}

/* These three call the ones above, but not ours where libibverbs is linked with -Bsymbolic. */
EXPORT int ibv_get_pkey_index(struct ibv_context *context, uint8_t port, __be16 pkey)
{
	if (!shm_owns(context->device))
		return NEXT(ibv_get_pkey_index, "IBVERBS_1.5")(context, port, pkey);
	return check_entry(port, pkey != htobe16(DEFAULT_PKEY)) ? -1 : 0;
}

static int address_sender(uint8_t port, const struct ibv_wc *wc, const struct ibv_grh *grh,
			  struct ibv_ah_attr *attr)
{
	union ibv_gid gid = port_gid();
	uint32_t flow;

	*attr = (struct ibv_ah_attr){ .dlid = wc->slid, .sl = wc->sl, .port_num = port };
	if (!(wc->wc_flags & IBV_WC_GRH))
		return 0;
	if (check_entry(port, memcmp(grh->dgid.raw, gid.raw, sizeof(gid)) != 0))
		return -1;
	flow = be32toh(grh->version_tclass_flow);
	attr->is_global = 1;
	attr->grh = (struct ibv_global_route){
		.dgid = grh->sgid,
		.flow_label = flow & 0xfffff,
		.hop_limit = grh->hop_limit,
		.traffic_class = flow >> 20,
	};
	return 0;
}

EXPORT int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc,
			       struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	if (!shm_owns(context->device))
		return NEXT(ibv_init_ah_from_wc, "IBVERBS_1.1")(context, port, wc, grh, attr);
	return address_sender(port, wc, grh, attr);
}

EXPORT struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc,
					    struct ibv_grh *grh, uint8_t port)
{
	struct ibv_ah_attr attr;

	if (!shm_owns(pd->context->device))
		return NEXT(ibv_create_ah_from_wc, "IBVERBS_1.1")(pd, wc, grh, port);
	if (address_sender(port, wc, grh, &attr))
		return NULL;
	return NEXT(ibv_create_ah, "IBVERBS_1.1")(pd, &attr);
}

EXPORT struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	if (!shm_owns(context->device))
		return NEXT(ibv_create_comp_channel, "IBVERBS_1.0")(context);
	return shm_create_comp_channel(context);
}

EXPORT int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
	if (!shm_owns(channel->context->device))
		return NEXT(ibv_destroy_comp_channel, "IBVERBS_1.0")(channel);
	return shm_destroy_comp_channel(channel);
}
