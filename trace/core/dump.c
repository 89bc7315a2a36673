// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/dump.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "trace/core/callers.h"
#include "trace/core/cm.h"
#include "trace/core/pending.h"
#include "trace/core/ports.h"
#include "trace/core/progress.h"
#include "util/memlock.h"
#include "util/proc_stat.h"
#include "util/rank.h"
#include "util/text.h"

/* Each costs a system call. A QP's own GID is recorded whatever its index. */
#define DUMPED_GIDS 16U

static const enum ev_type state_events[OBJECT_KINDS] = {
	[OBJECT_PD] = EV_STATE_PD,     [OBJECT_MR] = EV_STATE_MR, [OBJECT_MW] = EV_STATE_MW,
	[OBJECT_XRCD] = EV_STATE_XRCD, [OBJECT_CQ] = EV_STATE_CQ, [OBJECT_SRQ] = EV_STATE_SRQ,
	[OBJECT_WQ] = EV_STATE_WQ,     [OBJECT_AH] = EV_STATE_AH, [OBJECT_QP] = EV_STATE_QP,
};

static struct ev_process process;

void dump_learn_process(void)
{
	struct proc_stat self;

	proc_stat_read("/proc/self/stat", &self);
	process = (struct ev_process){
		.start_ticks = self.start_ticks,
		.rank = rank_from_environment(),
		.world_size = rank_world_size(),
	};
	text_copy(process.comm, sizeof(process.comm), program_invocation_short_name);
}

static void dump_process(const struct sink *sink, const void *session)
{
	process.format = EV_FORMAT_UNPACKED;
	for (const struct provider *provider = providers; provider; provider = provider->next)
		if (provider->wants & WANT_PACKED)
			process.format = EV_FORMAT;
	process.memlock_limit = memlock_limit(getpid());
	process.ppid = getppid();
	process.uid = geteuid();
	gethostname(process.host, sizeof(process.host) - 1);
	sink->emit(EV_STATE_PROCESS, "", &process, 0, session);
}

static void describe_device(struct tracked_context *context)
{
	struct ibv_context *verbs = context->object.verbs;
	struct ibv_device_attr_ex answer = {};
	const struct ibv_device_attr *attr = &answer.orig_attr;

	context->described = !context->real.query_device_ex(verbs, NULL, &answer, sizeof(*attr));
	context->state = (struct ev_device){
		.node_guid = be64toh(attr->node_guid),
		.max_mr_size = attr->max_mr_size,
		.context = context->object.id,
		.vendor_id = attr->vendor_id,
		.vendor_part_id = attr->vendor_part_id,
		.device_cap_flags = attr->device_cap_flags,
		.max_qp = attr->max_qp,
		.max_qp_wr = attr->max_qp_wr,
		.max_sge = attr->max_sge,
		.max_sge_rd = attr->max_sge_rd,
		.max_cq = attr->max_cq,
		.max_cqe = attr->max_cqe,
		.max_mr = attr->max_mr,
		.max_pd = attr->max_pd,
		.max_qp_rd_atom = attr->max_qp_rd_atom,
		.max_qp_init_rd_atom = attr->max_qp_init_rd_atom,
		.max_ah = attr->max_ah,
		.max_srq = attr->max_srq,
		.max_srq_wr = attr->max_srq_wr,
		.max_srq_sge = attr->max_srq_sge,
		.atomic_cap = attr->atomic_cap,
		.ports = attr->phys_port_cnt,
		.transport = verbs->device->transport_type,
	};
	text_copy(context->state.fw_ver, sizeof(attr->fw_ver), attr->fw_ver);
}

static void dump_ports(const struct tracked_context *context, const void *session)
{
	const struct tracked_device *device = context->object.device;
	const struct sink *sink = device_sink(device);
	struct ev_port port;
	struct ev_gid gid;

	for (unsigned int number = 1; number <= context->state.ports; number++) {
		if (!ports_query(context, number, &port))
			continue;
		sink->emit(EV_PORT, device->name, &port, 0, session);
		for (uint32_t index = 0; index < MIN(port.gid_tbl_len, DUMPED_GIDS); index++)
			if (ports_query_gid(context, number, index, &gid))
				sink->emit(EV_GID, device->name, &gid, 0, session);
	}
}

uint32_t dump_context(struct tracked_context *context, enum ev_type type, const void *session)
{
	const struct tracked_device *device = context->object.device;
	const struct sink *sink = device_sink(device);
	uint32_t count = 1;

	if (!context->described)
		describe_device(context);
	sink->emit(type, device->name, &context->state, 0, session);
	dump_ports(context, session);
	for (int kind = OBJECT_PD; kind < OBJECT_KINDS; kind++) {
		registry_for_each(object, &context->members[kind]) {
			const void *state = kind == OBJECT_QP ?
						    (void *)&((struct tracked_qp *)object)->state :
						    &((struct tracked_resource *)object)->pd;

			sink->emit(state_events[kind], device->name, state, 0, session);
			count++;
		}
	}
	return count;
}

void dump_state(const struct sink *sink, const void *session)
{
	struct ev_state_end end = {};

	dump_process(sink, session);
	callers_dump(sink, session);
	registry_for_each(object, &registry_contexts) {
		struct tracked_context *context = (struct tracked_context *)object;

		if (context_is_live(context) && device_sink(object->device) == sink)
			end.objects += dump_context(context, EV_STATE_DEVICE, session);
	}
	progress_write(sink);
	end.objects += cm_dump(sink, session);
	pending_dump(sink, session);
	sink->emit(EV_STATE_END, "", &end, 0, session);
}
