// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/seen.h"

#include "util/text.h"

static const void *const no_seen;

const struct seen_process *process_seen(const struct process *process)
{
	return *note_read(process, &no_seen);
}

const struct seen_qp *qp_seen(const struct qp *qp)
{
	return *note_read(qp, &no_seen);
}

static bool attach(struct model *model, struct note *const *notes, const void *seen)
{
	const void **note = note_obtain(model, notes, &no_seen, sizeof(*note));

	if (note)
		*note = seen;
	return note;
}

static uint32_t host_index(const struct model *model, const char *name)
{
	array_for_each(&model->hosts, host)
		if (!strcmp((*host)->pub.name, name))
			return (*host)->pub.index;
	return model->hosts.count;
}

/* Makes the state dump that a tracer would have written. Each device is a source after the first.
 */
static bool add_process(struct model *model, const struct seen_process *seen, uint32_t first_source)
{
	struct event_source source = { .host = seen->host,
				       .provider = "",
				       .device = "",
				       .pid = seen->pid,
				       .host_index = host_index(model, seen->host),
				       .index = first_source };
	struct event event = { (int64_t)seen->time_ns, &source, EV_STATE_PROCESS };

	event.as.state_process =
		(struct ev_process){ .rank = seen->rank, .world_size = seen->world_size };
	text_copy(event.as.state_process.comm, EV_STRING_SIZE, seen->name);
	if (model_add_event(model, &event) ||
	    !attach(model, &model->processes.items[model->processes.count - 1]->notes, seen))
		return false;
	event.type = EV_STATE_QP;
	array_for_each(&seen->qps, qp) {
		source.device = seen->devices.items[qp->device].name;
		source.provider = seen->devices.items[qp->device].provider;
		source.index = first_source + 1 + qp->device;
		event.as.state_qp = qp->state;
		event.as.state_qp.qp.qp = model->qp_count + 1;
		if (model_add_event(model, &event) ||
		    !attach(model, &model->qps.items[model->qps.count - 1]->notes, qp))
			return false;
	}
	return true;
}

bool model_add_inspection(struct model *model, const struct inspection *inspection)
{
	uint32_t sources = 0;

	array_for_each(&inspection->processes, process) {
		if (!add_process(model, process, sources))
			return false;
		sources += 1 + process->devices.count;
	}
	return true;
}
