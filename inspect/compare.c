// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The memory gives the queues, and the kernel the true states. Where the kernel knows the device it
 * also has the last word on which QPs are alive, and adds those that the memory did not show.
 */
#include "inspect/compare.h"

#include <infiniband/verbs.h>
#include <sys/param.h>
#include <unistd.h>

#include "inspect/query.h"
#include "util/map.h"
#include "util/text.h"

#define PSNS (IBV_QP_SQ_PSN | IBV_QP_RQ_PSN)

/* Each look's objects are kept by kind, look and number. */
enum object_kind {
	KIND_QP,
	KIND_SRQ,
	KIND_CQ,
	KIND_KERNEL_QP, /* by device and QP number */
	KIND_SEEN_QP, /* the same: its index plus one */
};

struct look_comparison {
	struct seen_process *process;
	const struct look_sources *first, *last;
	struct map objects;
	bool failed;
};

static struct map_key key_of(const struct look_comparison *c, enum object_kind kind,
			     const struct look_sources *look, uint64_t number)
{
	return MAP_KEY(2 * kind + (look == c->last), number);
}

static uint64_t on_device(uint32_t device, uint32_t qp_num)
{
	return (uint64_t)device << 32 | qp_num;
}

static void keep(struct look_comparison *c, enum object_kind kind, const struct look_sources *look,
		 uint64_t number, void *object)
{
	c->failed |= !map_put(&c->objects, key_of(c, kind, look, number), object);
}

static void *find(const struct look_comparison *c, enum object_kind kind,
		  const struct look_sources *look, uint64_t number)
{
	return map_get(&c->objects, key_of(c, kind, look, number));
}

static void *checked(struct look_comparison *c, void *memory)
{
	c->failed |= !memory;
	return memory;
}

static uint32_t device_named(struct look_comparison *c, const char *name)
{
	struct seen_device *device;

	array_for_each(&c->process->devices, known)
		if (!strcmp(known->name, name))
			return known - c->process->devices.items;
	device = checked(c, array_add(&c->process->devices));
	if (device)
		text_copy(device->name, sizeof(device->name), name);
	return c->process->devices.count - 1;
}

static const struct look_device *context_of(const struct look *look, uint32_t context)
{
	static const struct look_device unknown = { .cmd_fd = -1 };

	array_for_each(&look->devices, device)
		if (device->context == context)
			return device;
	return &unknown;
}

static uint32_t device_of(struct look_comparison *c, uint32_t context)
{
	return device_named(c, context_of(c->last->memory, context)->name);
}

static const struct kernel_device *kernel_device_named(const struct kernel_look *kernel,
						       const char *name)
{
	array_for_each(&kernel->devices, device)
		if (!strcmp(device->name, name))
			return device;
	return NULL;
}

static uint32_t kernel_device_of(struct look_comparison *c, const struct look_sources *look,
				 const struct kernel_object *object)
{
	return device_named(c, look->kernel->devices.items[object->device].name);
}

static void add_devices(struct look_comparison *c)
{
	static const char *const providers[] = {
		[LOOK_OTHER] = "", [LOOK_SHM] = "shm", [LOOK_RXE] = "rxe", [LOOK_MLX5] = "mlx5"
	};

	array_for_each(&c->last->memory->devices, device) {
		uint32_t index = device_named(c, device->name);

		if (!c->failed)
			text_copy(c->process->devices.items[index].provider, EV_STRING_SIZE,
				  providers[device->provider]);
	}
}

/* A QP whose thread has ended has no owner. It is the process's if its memory says so too. */
static void index_look(struct look_comparison *c, const struct look_sources *look)
{
	array_for_each(&look->memory->qps, qp)
		keep(c, KIND_QP, look, qp->state.qp.qp, qp);
	array_for_each(&look->memory->srqs, srq)
		keep(c, KIND_SRQ, look, srq->state.srq, srq);
	array_for_each(&look->memory->cqs, cq)
		keep(c, KIND_CQ, look, cq->state.cq, cq);
	array_for_each(&look->kernel->qps, qp)
		if (qp->pid == (pid_t)c->process->pid)
			kernel_device_of(c, look, qp);
	array_for_each(&look->kernel->qps, qp)
		array_for_each(&c->process->devices, device)
			if ((!qp->pid || qp->pid == (pid_t)c->process->pid) &&
			    !strcmp(device->name, look->kernel->devices.items[qp->device].name))
				keep(c, KIND_KERNEL_QP, look,
				     on_device(device - c->process->devices.items, qp->qp_num), qp);
}

static uint32_t count_of(uint64_t count)
{
	return (uint32_t)MIN(count, EV_UNKNOWN);
}

static bool has_moved(const struct look_queue *before, const struct look_queue *now)
{
	return before->moved || now->moved || before->posted != now->posted ||
	       before->finished != now->finished;
}

static bool is_still(const struct look_queue *before, const struct look_queue *now)
{
	return before->outstanding != LOOK_UNKNOWN && now->outstanding != LOOK_UNKNOWN &&
	       before->finished == now->finished && now->outstanding >= before->outstanding &&
	       !before->outstanding == !now->outstanding;
}

static const struct look_queue *receives_of(const struct look_comparison *c,
					    const struct look_sources *look,
					    const struct look_qp *qp)
{
	const struct look_srq *srq = find(c, KIND_SRQ, look, qp->state.qp.srq);

	return srq ? &srq->rq : &qp->rq;
}

/* On mlx5, unsignalled sends that are done still count. What is awaited is a signalled one. */
static void take_oldest(struct seen_qp *qp, const struct look_qp *now)
{
	qp->has_oldest = qp->oldest_is_first = now->sq.listed > 0;
	qp->has_wr_ids = now->sq.has_wr_ids;
	if (qp->has_oldest)
		qp->oldest = now->sends[0];
	for (int i = 0; i < now->sq.listed; i++) {
		uint8_t opcode = now->sends[i].opcode;

		qp->needs_receive |= opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
				     opcode == IBV_WR_SEND_WITH_INV ||
				     opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
		if (now->sends[i].send_flags & IBV_SEND_SIGNALED) {
			qp->oldest = now->sends[i];
			qp->oldest_is_first = i == 0;
			break;
		}
	}
}

static void take_queues(struct look_comparison *c, struct seen_qp *qp, const struct look_qp *now)
{
	const struct look_qp *before = find(c, KIND_QP, c->first, now->state.qp.qp);
	const struct look_queue *rq = receives_of(c, c->last, now);

	qp->sends = count_of(now->sq.outstanding);
	qp->signaled = count_of(now->sq.signaled);
	qp->recvs = count_of(rq->outstanding);
	qp->rnr_naks = count_of(now->rnr_naks);
	take_oldest(qp, now);
	qp->moved = !before || has_moved(&before->sq, &now->sq) ||
		    has_moved(receives_of(c, c->first, before), rq);
	if (!before)
		return;
	qp->sends_still = is_still(&before->sq, &now->sq) && before->sq.signaled;
	qp->recvs_still = is_still(receives_of(c, c->first, before), rq);
	qp->state_still = before->state.attr.qp_state == now->state.attr.qp_state;
}

static struct seen_qp *add_qp(struct look_comparison *c, uint32_t device, uint32_t qp_num)
{
	struct seen_qp *qp = checked(c, array_add(&c->process->qps));
	size_t *place =
		checked(c, map_obtain(&c->objects,
				      key_of(c, KIND_SEEN_QP, c->last, on_device(device, qp_num)),
				      sizeof(*place)));

	if (!qp || !place)
		return NULL;
	*place = c->process->qps.count;
	*qp = (struct seen_qp){ .state = { .qp.qp_num = qp_num, .attr.qp_state = IBV_QPS_UNKNOWN },
				.device = device,
				.set_state = IBV_QPS_UNKNOWN };
	qp->sq_psn = qp->rq_psn = qp->sends = qp->signaled = qp->recvs = qp->rnr_naks = EV_UNKNOWN;
	return qp;
}

static struct seen_qp *seen_qp_at(const struct look_comparison *c, uint32_t device, uint32_t qp_num)
{
	const size_t *place = find(c, KIND_SEEN_QP, c->last, on_device(device, qp_num));

	return place ? &c->process->qps.items[*place - 1] : NULL;
}

static void add_memory_qp(struct look_comparison *c, const struct look_qp *now)
{
	const struct ev_qp_attr *attr = &now->state.attr;
	const struct look_device *context = context_of(c->last->memory, now->state.qp.context);
	uint32_t device = device_named(c, context->name), qp_num = now->state.qp.qp_num;
	struct seen_qp *qp;

	/* The kernel does not list what DevX has made. */
	if (context->provider != LOOK_SHM && !now->direct &&
	    kernel_device_named(c->last->kernel, context->name) &&
	    !find(c, KIND_KERNEL_QP, c->last, on_device(device, qp_num)))
		return;
	qp = add_qp(c, device, qp_num);
	if (!qp)
		return;
	qp->state = now->state;
	qp->set_state = now->last_set_state;
	qp->direct = now->direct;
	qp->sq_psn = attr->attr_mask & IBV_QP_SQ_PSN ? attr->sq_psn : EV_UNKNOWN;
	qp->rq_psn = attr->attr_mask & IBV_QP_RQ_PSN ? attr->rq_psn : EV_UNKNOWN;
	qp->state.attr.attr_mask &= ~PSNS;
	qp->state.attr.sq_psn = qp->state.attr.rq_psn = 0;
	if (!(attr->attr_mask & IBV_QP_STATE))
		qp->state.attr.qp_state = IBV_QPS_UNKNOWN;
	take_queues(c, qp, now);
}

static void take_kernel_qp(struct look_comparison *c, const struct kernel_object *now,
			   uint32_t device)
{
	const struct kernel_object *before =
		find(c, KIND_KERNEL_QP, c->first, on_device(device, now->qp_num));
	struct seen_qp *qp = seen_qp_at(c, device, now->qp_num);
	struct ev_qp_attr *attr;

	if (!qp && now->pid)
		qp = add_qp(c, device, now->qp_num);
	if (!qp)
		return;
	attr = &qp->state.attr;
	qp->state.qp.qp_type = (uint8_t)now->qp_type;
	attr->qp_state = (uint8_t)MIN(now->qp_state, IBV_QPS_UNKNOWN);
	attr->attr_mask |= IBV_QP_STATE;
	if (now->dest_qp_num && now->dest_qp_num != EV_UNKNOWN && now->qp_state >= IBV_QPS_RTR) {
		attr->attr_mask |= IBV_QP_DEST_QPN;
		attr->dest_qp_num = now->dest_qp_num;
	}
	qp->sq_psn = now->sq_psn;
	qp->rq_psn = now->rq_psn;
	qp->state_still = before && before->qp_state == now->qp_state;
	qp->moved |= !before || before->sq_psn != now->sq_psn || before->rq_psn != now->rq_psn;
	/* A long message that is under way finishes nothing, and yet is not stuck. */
	if (before && before->sq_psn != now->sq_psn && qp->oldest.length > 1 << 20)
		qp->sends_still = false;
}

static void add_qps(struct look_comparison *c)
{
	array_for_each(&c->last->memory->qps, qp)
		add_memory_qp(c, qp);
	array_for_each(&c->last->kernel->qps, qp)
		for (uint32_t i = 0; i < c->process->devices.count; i++)
			if (find(c, KIND_KERNEL_QP, c->last, on_device(i, qp->qp_num)) == qp)
				take_kernel_qp(c, qp, i);
}

static void take_errors(struct look_comparison *c, const struct look_cq *now,
			const struct seen_cq *cq, bool waited)
{
	for (const struct look_error *error = now->errors; error < now->errors + now->listed;
	     error++) {
		struct seen_qp *qp = seen_qp_at(c, cq->device, error->completion.qp_num);

		if (!qp || (qp->error.status && (qp->error.status != IBV_WC_WR_FLUSH_ERR ||
						 error->completion.status == IBV_WC_WR_FLUSH_ERR)))
			continue;
		qp->error = error->completion;
		qp->failed = error->has_request ? error->request : (struct ev_post_send){};
		qp->has_failed = error->has_request;
		qp->error_has_wr_id = error->has_wr_id;
		qp->error_waited = waited;
	}
}

static bool is_some(uint64_t count)
{
	return count && count != LOOK_UNKNOWN;
}

static void add_cq(struct look_comparison *c, const struct look_cq *now)
{
	const struct look_cq *before = find(c, KIND_CQ, c->first, now->state.cq) ?: now;
	uint32_t device = device_of(c, now->state.context);
	struct seen_cq *cq = checked(c, array_add(&c->process->cqs));

	if (!cq)
		return;
	*cq = (struct seen_cq){ .state = now->state,
				.device = device,
				.unpolled = count_of(now->unpolled),
				.unpolled_errors = count_of(now->unpolled_errors),
				.neglected = before != now && is_some(before->unpolled) &&
					     is_some(now->unpolled) &&
					     before->polled == now->polled,
				.armed = now->armed,
				.overrun = now->overrun,
				.counts_polls = now->empty_polls != LOOK_UNKNOWN };
	c->process->polled |= before->empty_polls != now->empty_polls;
	take_errors(c, now, cq, cq->neglected && is_some(before->unpolled_errors));
}

static void add_mr(struct look_comparison *c, const struct ev_mr *state, uint32_t device,
		   const struct look_mr *read)
{
	struct seen_mr *mr = checked(c, array_add(&c->process->mrs));

	if (mr)
		*mr = (struct seen_mr){ *state, device, read != NULL, read && read->has_access };
}

/* A child of fork() has copies of its parent's objects, which the kernel knows as the parent's. */
static bool is_inherited(const struct look_comparison *c, uint32_t context)
{
	const struct look_device *device = context_of(c->last->memory, context);
	const struct kernel_look *kernel = c->last->kernel;

	if (c->process->qps.count || !kernel_device_named(kernel, device->name))
		return false;
	array_for_each(&kernel->cqs, cq)
		if (cq->pid == (pid_t)c->process->pid)
			return false;
	array_for_each(&kernel->mrs, mr)
		if (mr->pid == (pid_t)c->process->pid)
			return false;
	return true;
}

/* The kernel's CQs and MRs cannot be matched to those in memory, so one source must do. */
static void add_cqs_and_mrs(struct look_comparison *c)
{
	const struct look *memory = c->last->memory;

	array_for_each(&memory->cqs, cq)
		if (!is_inherited(c, cq->state.context))
			add_cq(c, cq);
	array_for_each(&memory->mrs, mr)
		if (!is_inherited(c, mr->context))
			add_mr(c, &mr->state, device_of(c, mr->context), mr);
	array_for_each(&c->last->kernel->cqs, object) {
		struct seen_cq *cq = object->pid != (pid_t)c->process->pid || memory->cqs.count ?
					     NULL :
					     checked(c, array_add(&c->process->cqs));

		if (cq)
			*cq = (struct seen_cq){ .state.cqe = (int32_t)object->cqe,
						.device = kernel_device_of(c, c->last, object),
						.unpolled = EV_UNKNOWN,
						.unpolled_errors = EV_UNKNOWN };
	}
	array_for_each(&c->last->kernel->mrs, object)
		if (object->pid == (pid_t)c->process->pid && !memory->mrs.count)
			add_mr(c, &(struct ev_mr){ .length = object->length },
			       kernel_device_of(c, c->last, object), NULL);
}

static size_t qps_owned(const struct look_sources *look, pid_t pid)
{
	size_t count = look->memory->qps.count;

	array_for_each(&look->kernel->qps, qp)
		count += qp->pid == pid;
	return count;
}

/* Beside connections, datagrams only manage those, and libraries resend them while a job hangs. */
static void sum_up(struct look_comparison *c)
{
	struct seen_process *process = c->process;
	bool connected = false;

	array_for_each(&process->qps, qp)
		connected |= qp->state.qp.qp_type != IBV_QPT_UD;
	process->moved =
		qps_owned(c->first, (pid_t)process->pid) != qps_owned(c->last, (pid_t)process->pid);
	array_for_each(&process->qps, qp) {
		process->moved |= qp->moved && (!connected || qp->state.qp.qp_type != IBV_QPT_UD);
		if (qp->sends == EV_UNKNOWN && !qp->moved && !(process->limits & SEEN_NO_RIGHT))
			process->limits |= SEEN_NO_QUEUES;
	}
	process->has_tracer = c->last->memory->has_tracer;
	process->limits |= c->last->memory->partial ? SEEN_PARTIAL : 0;
}

bool compare_looks(struct seen_process *process, const struct look_sources *first,
		   const struct look_sources *last)
{
	struct look_comparison c = { process, first, last };

	add_devices(&c);
	index_look(&c, first);
	index_look(&c, last);
	add_qps(&c);
	add_cqs_and_mrs(&c);
	sum_up(&c);
	map_for_each(&c.objects, entry)
		if (entry->key.high / 2 == KIND_SEEN_QP)
			free(entry->value);
	map_clear(&c.objects, NULL);
	return !c.failed;
}

/* The process's QPs begin with those of its memory, in the same order. */
static void query_context(struct seen_process *process, const struct look *memory,
			  const struct look_device *context, uint32_t driver_id)
{
	int fd = query_borrow((pid_t)process->pid, context->cmd_fd);
	const struct look_qp *read = memory->qps.items, *end = read + memory->qps.count;

	array_for_each(&process->qps, qp) {
		while (read < end && read->state.qp.qp != qp->state.qp.qp)
			read++;
		if (read < end && qp->state.qp.context == context->context &&
		    read->handle != EV_UNKNOWN &&
		    (fd < 0 || !query_qp(fd, driver_id, read->handle, context->name, &qp->state)))
			process->limits |= SEEN_NO_QUERY;
	}
	if (fd >= 0)
		close(fd);
}

void query_attributes(struct seen_process *process, const struct look_sources *last)
{
	array_for_each(&last->memory->devices, context) {
		const struct kernel_device *device =
			kernel_device_named(last->kernel, context->name);

		if (context->provider == LOOK_SHM || !last->memory->qps.count)
			continue;
		if (device)
			query_context(process, last->memory, context, device->driver_id);
		else
			process->limits |= SEEN_NO_QUERY;
	}
}
