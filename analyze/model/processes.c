// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Hosts, processes, devices and their ports. */
#include <sys/param.h>

#include "analyze/model/private.h"
#include "util/text.h"

struct host *host_of(struct model *model, uint32_t index, const char *name)
{
	struct host *host;

	if (index < model->hosts.count && model->hosts.items[index]->pub.index == index)
		return model->hosts.items[index];
	for (size_t i = 0; index < model->host_limit && i < model->hosts.count; i++)
		if (model->hosts.items[i]->pub.index == index)
			return model->hosts.items[i];
	host = checked(model, calloc(1, sizeof(*host)));
	if (!host || !model_append(model, &model->hosts, host)) {
		free(host);
		return NULL;
	}
	model->host_limit = MAX(model->host_limit, (uint64_t)index + 1);
	host->pub = (struct model_host){ .name = name, .index = index, .clock_error = -1 };
	memset(host->pub.records, true, sizeof(host->pub.records));
	return host;
}

struct model_host *model_host(struct model *model, uint32_t index, const char *name)
{
	struct host *host = host_of(model, index, name);

	return host ? &host->pub : NULL;
}

int64_t clock_doubt(const struct process *one, const struct process *other)
{
	const struct model_host *a = one->pub.host, *b = other->pub.host;

	if (a == b)
		return 0;
	return a->clock_error < 0 || b->clock_error < 0 ? -1 : a->clock_error + b->clock_error;
}

void process_end(struct process *process, int64_t time)
{
	if (!process->pub.ended)
		process->pub.ended = time;
	array_for_each(&process->qps, qp) {
		if (!(*qp)->pub.ended)
			(*qp)->pub.ended = time;
		qp_abandon(*qp, time);
	}
}

static void forget_sources(struct model *model, struct process *process)
{
	array_for_each(&process->devices, device)
		if (model->sources.items[(*device)->source] == *device)
			model->sources.items[(*device)->source] = NULL;
}

struct process *process_add(struct model *model, struct host *host, uint32_t pid_ns, uint32_t pid,
			    int64_t time)
{
	struct process *process = checked(model, calloc(1, sizeof(*process)));

	if (!process || !model_append(model, &model->processes, process)) {
		free(process);
		return NULL;
	}
	process->pub = (struct model_process){ .host = &host->pub,
					       .host_name = host->pub.name,
					       .index = model->process_count++,
					       .pid = pid,
					       .pid_ns = pid_ns,
					       .rank = -1,
					       .first_time = time,
					       .exit_status = -1 };
	process->host = host;
	process->losses = host->shared;
	return model_put(model, &host->processes, MAP_KEY(pid_ns, pid), process) ? process : NULL;
}

static struct process *process_of(struct model *model, const struct event *event)
{
	struct host *host = host_of(model, event->source->host_index, event->source->host);
	struct map_key key = MAP_KEY(event->source->pid_ns, event->source->pid);
	struct process *process = host ? map_get(&host->processes, key) : NULL;

	if (!host)
		return NULL;
	if (process && (event->type != EV_STATE_PROCESS || !process->start_ticks ||
			process->start_ticks == event->as.state_process.start_ticks))
		return process;
	if (process) {
		process_end(process, process->last_time);
		forget_sources(model, process);
	}
	return process_add(model, host, event->source->pid_ns, event->source->pid, event->time);
}

struct device *device_find(struct model *model, const struct event *event)
{
	const struct event_source *source = event->source;
	struct process *process;
	struct device *device;

	while (model->sources.count <= source->index)
		if (!model_append(model, &model->sources, NULL))
			return NULL;
	if (model->sources.items[source->index] && event->type != EV_STATE_PROCESS)
		return model->sources.items[source->index];
	process = process_of(model, event);
	if (!process)
		return NULL;
	if (model->sources.items[source->index])
		return model->sources.items[source->index];

	device = checked(model, calloc(1, sizeof(*device)));
	if (!device || !model_append(model, &process->devices, device)) {
		free(device);
		return NULL;
	}
	device->pub = (struct model_device){ .process = &process->pub,
					     .name = source->device,
					     .provider = source->provider };
	device->model = model;
	device->process = process;
	device->source = source->index;
	return model->sources.items[source->index] = device;
}

static struct port *port_of(struct device *device, uint8_t number)
{
	return checked(device->model,
		       map_obtain(&device->ports, MAP_KEY(0, number), sizeof(struct port)));
}

const struct port *device_port(const struct device *device, uint8_t number)
{
	return map_get(&device->ports, MAP_KEY(0, number));
}

static void take_gid(struct device *device, const struct ev_gid *gid, int64_t time)
{
	struct port *port = port_of(device, gid->port);
	struct ev_gid *entry = NULL;

	if (!port)
		return;
	array_for_each(&port->gids, known)
		if (known->index == gid->index)
			entry = known;
	if (entry && memcmp(&entry->gid, &gid->gid, sizeof(gid->gid)) != 0)
		port->gids_changed = time;
	if (!entry)
		entry = checked(device->model, array_add(&port->gids));
	if (entry)
		*entry = *gid;
}

/* The reader may have numbered the host, as NAME#2. */
static bool is_name_of(const struct model_host *host, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(host->name, name, length) &&
	       (!host->name[length] || host->name[length] == '#');
}

static void describe_process(struct process *process, const struct ev_process *e)
{
	process->start_ticks = e->start_ticks;
	process->memlock_limit = e->memlock_limit;
	process->pub.rank = e->rank;
	process->pub.world_size = e->world_size;
	text_copy(process->pub.comm, sizeof(process->pub.comm), e->comm);
	/* A trace from before the tallies keeps the names that it has always been shown with. */
	if (!e->host[0] || is_name_of(process->pub.host, e->host) ||
	    !(process->pub.pid_ns || process->pub.host->records[EV_TALLY]))
		return;
	text_copy(process->own_host_name, sizeof(process->own_host_name), e->host);
	process->pub.host_name = process->own_host_name;
}

void device_take(struct device *device, const struct event *event)
{
	const union ev_any *e = &event->as;
	struct port *port;

	switch (event->type) {
	case EV_STATE_PROCESS:
		describe_process(device->process, &e->state_process);
		break;
	case EV_STATE_END:
		device->process->dumped = true;
		break;
	case EV_PROCESS_EXIT:
		process_end(device->process, event->time);
		break;
	case EV_OPEN_DEVICE:
	case EV_STATE_DEVICE:
		device->pub.limits = e->open_device;
		device->pub.described = true;
		break;
	case EV_PORT:
		port = port_of(device, e->port.port);
		if (port)
			port->info = e->port;
		directory_add_lid(device->model, device->process->host, e->port.lid, e->port.lmc);
		break;
	case EV_GID:
		take_gid(device, &e->gid, event->time);
		directory_add_gid(device->model, device->process->host, &e->gid.gid);
		break;
	case EV_ASYNC_EVENT:
		if (e->async_event.event_type != IBV_EVENT_GID_CHANGE)
			break;
		port = port_of(device, e->async_event.port);
		if (port)
			port->gid_event = event->time;
		break;
	default:
		break;
	}
}

static void free_port(void *value)
{
	struct port *port = value;

	free(port->gids.items);
	free(port);
}

void process_free(struct model *model, struct process *process)
{
	struct map_key key = MAP_KEY(process->pub.pid_ns, process->pub.pid);

	if (map_get(&process->host->processes, key) == process)
		map_remove(&process->host->processes, key);
	forget_sources(model, process);
	array_for_each(&process->devices, slot) {
		struct device *device = *slot;

		resources_free(device);
		free(device->qps.slots);
		free(device->early);
		map_clear(&device->regions, free);
		map_clear(&device->windows, NULL);
		map_clear(&device->ports, free_port);
		free(device);
	}
	free(process->devices.items);
	free(process->qps.items);
	free(process->failed_calls.items);
	free(process->pending_calls.items);
	notes_clear(&process->notes);
	free(process);
}
