// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The model's life, and the way of each event to the file that deals with it. */
#include <sys/param.h>

#include "analyze/model/checkpoints.h"
#include "analyze/model/private.h"

struct model *model_create(const struct model_observer *observer)
{
	struct model *model = calloc(1, sizeof(*model));

	if (model && observer)
		model->observer = *observer;
	return model;
}

void model_destroy(struct model *model)
{
	if (!model)
		return;
	incidents_forget(model);
	regions_forget(model);
	cm_forget(&model->cm);
	array_for_each(&model->qps, qp)
		qp_free(*qp);
	array_for_each(&model->processes, process)
		process_free(model, *process);
	array_for_each(&model->hosts, host) {
		map_clear(&(*host)->processes, NULL);
		free(*host);
	}
	directory_clear(&model->directory);
	map_clear(&model->unpaired_qps, NULL);
	fabric_clear(&model->fabric);
	callers_clear(&model->callers);
	for (int hook = 0; hook < HOOKS; hook++)
		free(model->hooks[hook].items);
	free(model->sources.items);
	free(model->hosts.items);
	free(model->processes.items);
	free(model->qps.items);
	free(model);
}

static void tell(struct model *model, const struct event *event, const struct process *process,
		 const struct qp *qp)
{
	if (model->observer.event)
		model->observer.event(model->observer.data, event, process ? &process->pub : NULL,
				      qp ? &qp->pub : NULL);
	CALL_HOOKS(model, ON_EVENT + event->type, .process = process, .qp = qp, .event = event);
}

static void take_host_event(struct model *model, const struct event *event)
{
	struct host *host = host_of(model, event->source->host_index, event->source->host);
	struct process *process;

	if (!host)
		return;
	host->pub.last_time = event->time;
	if (event->type == EV_PROCESS_END) {
		const struct ev_process_end *end = &event->as.process_end;
		int64_t time = event->time - (int64_t)MIN(end->late_ns, (uint64_t)event->time);

		process = map_get(&host->processes, MAP_KEY(end->process_ns, end->process));
		if (process && process->pub.exit_status == -1) {
			process->pub.exit_status = end->status;
			process_end(process, MAX(time, process->last_time));
		}
	}
	model->failed |= !fabric_add(&model->fabric, event);
	tell(model, event, NULL, NULL);
}

/* These events are nearly all of a trace. */
static void (*const takers[EV_TYPES])(struct device *, const struct event *) = {
	[EV_POST_SEND] = posts_send,
	[EV_POST_RECV] = posts_recv,
	[EV_POST_SGE] = posts_sge,
	[EV_COMPLETION] = completions_take,
	[EV_REQ_NOTIFY_CQ] = cqs_take_signal,
	[EV_CQ_EVENT] = cqs_take_signal,
};

static NOINLINE void take_any(struct model *model, const struct event *event)
{
	enum ev_class class = ev_infos[event->type].class;
	struct device *device;
	struct qp *qp;

	if (class == EV_CLASS_HOST) {
		take_host_event(model, event);
		return;
	}
	device = device_find(model, event);
	if (!device)
		return;
	device->process->last_time = device->process->host->pub.last_time = event->time;
	if (takers[event->type])
		takers[event->type](device, event);
	else if (class == EV_CLASS_DIGEST)
		checkpoints_take(device, event);
	if (takers[event->type] || class == EV_CLASS_DATA || class == EV_CLASS_DIGEST)
		return;
	model->failed |= !callers_add(&model->callers, event);
	device_take(device, event);
	regions_take(device, event);
	resources_take(device, event);
	if (event->type == EV_POST_FAILED || event->type == EV_POST_ABORT)
		qp = posts_retract(device, event);
	else
		qp = qps_take(device, event);
	samples_take(qp, event);
	incidents_take(device, qp, event);
	cm_take(device, event);
	pending_take(device, event);
	tell(model, event, device->process, qp);
}

int model_add_event(void *data, const struct event *event)
{
	struct model *model = data;
	uint32_t source = event->source->index;
	struct device *device =
		likely(source < model->sources.count) ? model->sources.items[source] : NULL;

	if (likely(device && takers[event->type])) {
		device->process->last_time = device->process->host->pub.last_time = event->time;
		takers[event->type](device, event);
	} else {
		take_any(model, event);
	}
	return model->failed;
}

int model_finish(struct model *model, struct error *error)
{
	peers_finish(model);
	array_for_each(&model->qps, qp)
		qp_abandon(*qp, (*qp)->process->host->pub.last_time);
	array_for_each(&model->processes, process)
		shared_queues_abandon(*process, (*process)->host->pub.last_time);
	regions_index(model);
	return model->failed ? error_set(error, "out of memory") : 0;
}

/* Each object begins with its public part. */

const struct model_host *const *model_hosts(const struct model *model, size_t *count)
{
	*count = model->hosts.count;
	return (const struct model_host *const *)model->hosts.items;
}

const struct model_process *const *model_processes(const struct model *model, size_t *count)
{
	*count = model->processes.count;
	return (const struct model_process *const *)model->processes.items;
}

const struct model_qp *const *model_qps(const struct model *model, size_t *count)
{
	*count = model->qps.count;
	return (const struct model_qp *const *)model->qps.items;
}
