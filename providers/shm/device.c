// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The device and its contexts. Beyond abi/verbs_abi.h, this file alone assumes things of
 * libibverbs: that a device's count of references follows its table, and the arguments of the
 * two private functions below. Both hold from rdma-core 37 to 65.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "abi/verbs_abi.h"
#include "providers/shm/ops.h"

static void *(*init_and_alloc_context)(struct ibv_device *device, int cmd_fd, size_t size,
				       uintptr_t start_offset, uint32_t driver_id);
static void (*uninit_context)(struct verbs_context_start *start);

static struct {
	struct ibv_device ibv;
	const verbs_fn *table;
	_Atomic int references;
	uint64_t libibverbs_fields[64];
} device = {
	.ibv = {
		.node_type = IBV_NODE_CA,
		.transport_type = IBV_TRANSPORT_IB,
		.name = SHM_DEVICE_NAME,
		.dev_name = SHM_DEVICE_NAME,
		/* files.c answers for the second. */
		.dev_path = "/sys/class/infiniband_verbs/" SHM_DEVICE_NAME,
		.ibdev_path = "/sys/class/infiniband/" SHM_DEVICE_NAME,
	},
	/* Our own, so that libibverbs never frees the device. */
	.references = 1,
};

static struct verbs_abi abi;
static verbs_fn op_table[VERBS_MAX_SLOTS];

void qp_mark_extended(struct shm_qp *qp)
{
	qp->libibverbs_words[abi.qp_ex_size / sizeof(uint32_t)] = UINT32_MAX;
}

size_t shm_port_attr_size(void)
{
	return abi.port_attr_size;
}

void await_acknowledged(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *completed,
			uint32_t raised)
{
	pthread_mutex_lock(mutex);
	while ((int32_t)(raised - *completed) > 0)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}

static void shm_async_event(struct ibv_context *ibv, struct ibv_async_event *event)
{
	struct shm_context *context = to_context(ibv);

	if (!engine_lock(context->engine))
		return;
	event_queue_refill(&context->async);
	engine_unlock(context->engine);
}

static void shm_free_context(struct ibv_context *ibv)
{
	struct shm_context *context = to_context(ibv);

	if (engine_enter(context->engine)) {
		qps_abandon(context);
		mrs_abandon(context);
		engine_unlock(context->engine);
		engine_put(context->engine);
		event_queue_close(&context->async);
	}
	uninit_context(verbs_abi_start(&abi, &context->ibv));
	free(context);
}

/* libibverbs answers EOPNOTSUPP for the rest. */
static const struct verbs_ops ops = {
	.alloc_pd = shm_alloc_pd,
	.async_event = shm_async_event,
	.cq_event = shm_cq_event,
	.create_ah = shm_create_ah,
	.create_cq = shm_create_cq,
	.create_cq_ex = shm_create_cq_ex,
	.create_qp = shm_create_qp,
	.create_qp_ex = shm_create_qp_ex,
	.create_srq = shm_create_srq,
	.create_srq_ex = shm_create_srq_ex,
	.dealloc_pd = shm_dealloc_pd,
	.dereg_mr = shm_dereg_mr,
	.destroy_ah = shm_destroy_ah,
	.destroy_cq = shm_destroy_cq,
	.destroy_qp = shm_destroy_qp,
	.destroy_srq = shm_destroy_srq,
	.free_context = shm_free_context,
	.modify_qp = shm_modify_qp,
	.modify_srq = shm_modify_srq,
	.poll_cq = shm_poll_cq,
	.post_recv = shm_post_recv,
	.post_send = shm_post_send,
	.post_srq_recv = shm_post_srq_recv,
	.query_device_ex = shm_query_device_ex,
	.query_port = shm_query_port,
	.query_qp = shm_query_qp,
	.query_rt_values = shm_query_rt_values,
	.query_srq = shm_query_srq,
	.reg_mr = shm_reg_mr,
	.req_notify_cq = shm_req_notify_cq,
	.rereg_mr = shm_rereg_mr,
	.resize_cq = shm_resize_cq,
};

static void offer_to_tracer(struct verbs_context_start *start)
{
	int saved = errno;
	void *core = dlopen(VERBS_ADOPT_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
	verbs_adopt_fn *adopt = core ? dlsym(core, VERBS_ADOPT_SYMBOL) : NULL;

	dlerror();
	errno = saved;
	if (adopt)
		adopt(abi.set_ops, start, op_table);
}

static struct verbs_context_start *shm_alloc_context(struct ibv_device *ibv, int cmd_fd, void *data)
{
	struct shm_context *context =
		init_and_alloc_context(ibv, cmd_fd, sizeof(*context),
				       offsetof(struct shm_context, ibv) - abi.context_offset, 0);
	struct verbs_context_start *start;
	int ret;

	if (!context)
		return NULL;
	start = verbs_abi_start(&abi, &context->ibv);
	ret = event_queue_open(&context->async, sizeof(struct ib_uverbs_async_event_desc));
	if (ret)
		goto err_context;
	context->ibv.async_fd = context->async.fd;
	context->ibv.num_comp_vectors = 1;
	context->engine = engine_get();
	if (!context->engine) {
		ret = errno;
		goto err_events;
	}
	/* Programs may duplicate it. A command sent to it fails. */
	context->ibv.cmd_fd = shm_port_open_folder();
	abi.set_ops(start, op_table);
	offer_to_tracer(start);
	return start;

err_events:
	event_queue_close(&context->async);
err_context:
	uninit_context(start);
	free(context);
	return null_with(ret);
}

static int prepare_device(const char *path, struct error *error)
{
	/* alloc_context() is the only function that a device without sysfs is asked for. */
	static verbs_fn table[32];
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

	if (!library)
		return error_set(error, "%s", dlerror());
	if (verbs_abi_calibrate(library, &abi, error))
		return -1;
	if (abi.qp_ex_size >= sizeof(((struct shm_qp *)NULL)->libibverbs_words))
		return error_set(error, "its struct ibv_qp_ex is too large");
	init_and_alloc_context = dlsym(library, "_verbs_init_and_alloc_context");
	uninit_context = dlsym(library, "verbs_uninit_context");
	if (!init_and_alloc_context || !uninit_context)
		return error_set(error, "%s", dlerror());
	verbs_abi_table(&abi, &ops, op_table);
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		table[i] = (verbs_fn)shm_alloc_context;
	device.table = table;
	return 0;
}

/* The device belongs to the first libibverbs that asks for it. */
static _Atomic(const void *) first_library;

static void explain_absence(const void *library, const char *reason)
{
	static atomic_bool explained;
	Dl_info info;

	if (!atomic_exchange(&explained, true) && dladdr(library, &info))
		dprintf(STDERR_FILENO, "ibvtrace: there is no %s with %s: %s\n", SHM_DEVICE_NAME,
			info.dli_fname, reason);
}

static void prepare_once(void)
{
	static struct error error;
	Dl_info info;

	if (dladdr(first_library, &info) && prepare_device(info.dli_fname, &error))
		explain_absence(first_library, error.text);
}

struct ibv_device *shm_device_get(const void *library)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const void *first = NULL;

	if (!atomic_compare_exchange_strong(&first_library, &first, library) && first != library) {
		explain_absence(library, "the process already uses another libibverbs");
		return NULL;
	}
	pthread_once(&once, prepare_once);
	if (!device.table)
		return NULL;
	/* ibv_free_device_list() gives it back. */
	device.references++;
	return &device.ibv;
}

bool shm_owns(const struct ibv_device *ibv)
{
	return ibv == &device.ibv;
}
