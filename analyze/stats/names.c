// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/stats/names.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <string.h>

static const char *short_label(enum ev_field_type type, unsigned int value, const char *prefix)
{
	const char *label = ev_label(type, value);

	if (!label)
		return "UNKNOWN";
	return strncmp(label, prefix, strlen(prefix)) ? label : label + strlen(prefix);
}

const char *opcode_name(unsigned int slot)
{
	if (slot >= OPCODE_UNKNOWN)
		return slot == OPCODE_RECV ? "RECV" : "UNKNOWN";
	return short_label(EV_FIELD_WR_OPCODE, slot, "IBV_WR_");
}

const char *retired_status(const struct model_retired *retired)
{
	if (retired->outcome == MODEL_ABANDONED)
		return "outstanding";
	if (retired->status == IBV_WC_SUCCESS)
		return NULL;
	return short_label(EV_FIELD_WC_STATUS, retired->status, "IBV_WC_");
}

static const char *failure_of(int ret)
{
	if (!ret)
		return NULL;
	/* For a number that it does not know, strerror() reuses a buffer. */
	return ret > 0 && ret <= EHWPOISON && strncmp(strerror(ret), "Unknown", 7) != 0 ?
		       strerror(ret) :
		       "Unknown error";
}

/* The event's struct ev_call, or NULL. */
static const struct ev_call *call_of(const struct event *event)
{
	static int offsets[EV_TYPES]; /* plus one; -1 for none, and 0 until it is looked up */
	int *offset = &offsets[event->type];

	if (!*offset) {
		struct ev_field fields[EV_MAX_FIELDS];
		int count = ev_fields(event->type, fields);

		*offset = -1;
		for (int i = 0; i + 1 < count; i++)
			if (!strcmp(fields[i].name, "duration_ns") &&
			    !strcmp(fields[i + 1].name, "ret"))
				*offset = fields[i].offset + 1;
	}
	return *offset < 0 ? NULL : (const void *)((const char *)&event->as + *offset - 1);
}

bool happening_of(const struct event *event, struct happening *happening)
{
	const struct ev_call *call = call_of(event);

	*happening = (struct happening){ .name = ev_infos[event->type].name, .duration = -1 };
	if (call) {
		happening->duration = duration_before(event, call->duration_ns);
		happening->failure = failure_of(call->ret);
	}
	switch (event->type) {
	case EV_REG_MR:
	case EV_REREG_MR:
	case EV_DEREG_MR:
		/* All three begin with the region. An implicit on-demand or null one has no size,
		 * and a key that DevX makes only names memory that is registered already.
		 */
		if (event->as.reg_mr.mr.length <= INT64_MAX &&
		    event->as.reg_mr.mr.kind != EV_MR_DEVX && event->as.reg_mr.mr.kind != EV_MR_UMR)
			happening->length = event->as.reg_mr.mr.length;
		happening->lkey = event->as.reg_mr.mr.lkey;
		happening->rkey = event->as.reg_mr.mr.rkey;
		return true;
	case EV_POST_FAILED:
		happening->failure = failure_of(event->as.post_failed.ret);
		return true;
	case EV_POLL_FAILED:
		happening->failure = "failed";
		return true;
	case EV_ASYNC_EVENT:
		happening->name =
			short_label(EV_FIELD_EVENT_TYPE, event->as.async_event.event_type, "IBV_");
		return true;
	case EV_INJECTED:
		return true;
	default:
		return call || ev_infos[event->type].class == EV_CLASS_SHM;
	}
}
