// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the device and its port say of themselves. None of it needs the lock. */
#include <endian.h>

#include "config.h"
#include "providers/shm/ops.h"
#include "util/clock.h"

/* PortInfo's codes for a link that is up, 4 lanes wide, at EDR. The rate is nominal. */
#define PHYS_STATE_LINK_UP 5
#define WIDTH_4X 2
#define SPEED_EDR 32

int shm_query_device_ex(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
			struct ibv_device_attr_ex *attr, size_t size)
{
	const struct ibv_device_attr_ex ours = {
		.orig_attr = {
			.fw_ver = IBVTRACE_VERSION,
			.node_guid = htobe64(SHM_PORT_GUID),
			.sys_image_guid = htobe64(SHM_PORT_GUID),
			.max_mr_size = UINT64_MAX,
			.page_size_cap = ~(uint64_t)(sysconf(_SC_PAGESIZE) - 1),
			/* None. Open MPI warns of any other that it does not know. */
			.vendor_id = 0,
			.max_qp = QPS_PER_NODE,
			.max_qp_wr = MAX_QP_WR,
			.device_cap_flags = IBV_DEVICE_BAD_QKEY_CNTR | IBV_DEVICE_CURR_QP_STATE_MOD |
					    IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN,
			.max_sge = MAX_SGE,
			.max_sge_rd = MAX_SGE,
			.max_cq = 1 << 20,
			.max_cqe = MAX_CQE,
			.max_mr = MAX_MR - 1,
			.max_pd = 1 << 20,
			.max_qp_rd_atom = MAX_RD_ATOMIC,
			.max_res_rd_atom = MAX_RD_ATOMIC * QPS_PER_NODE,
			.max_qp_init_rd_atom = MAX_RD_ATOMIC,
			.atomic_cap = IBV_ATOMIC_HCA,
			.max_ah = 1 << 20,
			.max_srq = 1 << 20,
			.max_srq_wr = MAX_QP_WR,
			.max_srq_sge = MAX_SGE,
			.max_pkeys = 1,
			.phys_port_cnt = 1,
		},
		.completion_timestamp_mask = UINT64_MAX,
		.hca_core_clock = NS_PER_S / 1000, /* kHz: timestamps are CLOCK_MONOTONIC */
		.phys_port_cnt_ex = 1,
	};

	if ((input && input->comp_mask) || size < sizeof(ours.orig_attr))
		return fail_with(EINVAL);
	memset(attr, 0, size);
	memcpy(attr, &ours, size < sizeof(ours) ? size : sizeof(ours));
	if (size >= offsetof(struct ibv_device_attr_ex, device_cap_flags_ex) + sizeof(uint64_t))
		attr->device_cap_flags_ex = ours.orig_attr.device_cap_flags;
	return 0;
}

int shm_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	const struct ibv_port_attr ours = {
		.state = IBV_PORT_ACTIVE,
		.max_mtu = PORT_MTU,
		.active_mtu = PORT_MTU,
		.gid_tbl_len = 1,
		.port_cap_flags = IBV_PORT_SYS_IMAGE_GUID_SUP,
		.max_msg_sz = MAX_MESSAGE,
		.qkey_viol_cntr = engine_of(context)->qkey_violations,
		.pkey_tbl_len = 1,
		.lid = engine_of(context)->port.lid,
		.sm_lid = SHM_PORT_LID,
		.max_vl_num = 1,
		.active_width = WIDTH_4X,
		.active_speed = SPEED_EDR,
		.phys_state = PHYS_STATE_LINK_UP,
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
	};
	/* libibverbs' struct may be shorter or longer than that of our headers. */
	size_t size = shm_port_attr_size();

	if (port != SHM_PORT_NUM)
		return fail_with(EINVAL);
	memset(attr, 0, size);
	memcpy(attr, &ours, size < sizeof(ours) ? size : sizeof(ours));
	return 0;
}

int shm_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return fail_with(EINVAL);
	/* As adapters do, this gives the whole count of ticks in tv_nsec. */
	if (values->comp_mask)
		values->raw_clock = (struct timespec){ .tv_nsec = clock_now_ns() };
	return 0;
}
