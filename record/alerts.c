// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/alerts.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "format/events/waiting.h"
#include "record/session.h"

_Static_assert(IBV_QPS_ERR == 6 && EV_TALLY_DUMP == 2, "as in the filters");
_Static_assert(EV_CM_EVENT_ADDR_ERROR == 1 && EV_CM_EVENT_ROUTE_ERROR == 3 &&
		       EV_CM_EVENT_CONNECT_ERROR == 6 && EV_CM_EVENT_UNREACHABLE == 7 &&
		       EV_CM_EVENT_REJECTED == 8,
	       "as in FILTER_CM_FAILED");

#define FILTER_CM_FAILED \
	"event_type == 1 || event_type == 3 || (event_type >= 6 && event_type <= 8)"

static const struct alert_source {
	enum ev_type type;
	const char *value; /* the field */
	const char *filter;
} sources[] = {
	[ALERT_OPENED] = { EV_OPEN_DEVICE, "context" },
	[ALERT_COMPLETION] = { EV_COMPLETION_ERROR, "status", FILTER_NOT_FLUSHED },
	[ALERT_ASYNC] = { EV_ASYNC_EVENT, "event_type" },
	[ALERT_QP_FAILED] = { EV_QP_PATH, "qp" },
	[ALERT_QP_CLOSED] = { EV_MODIFY_QP, "qp", "qp_state == 6" },
	[ALERT_CM_FAILED] = { EV_CM_EVENT, "event_type", FILTER_CM_FAILED },
	[ALERT_EXITED] = { EV_PROCESS_EXIT, "pid" },
	[ALERT_DUMPED] = { EV_STATE_END, "objects" },
	[ALERT_ENDED] = { EV_PROCESS_END, "process" },
	[ALERT_RETALLIED] = { EV_TALLY, "series", "reason <= 2" },
};

/* What fills a ring's control channel. */
static bool counts_as_churn(enum ev_type type)
{
	enum ev_class class = ev_infos[type].class;

	return (class == EV_CLASS_CONTROL || class == EV_CLASS_CM || class == EV_CLASS_FAULT ||
		class == EV_CLASS_HOST) &&
	       type != EV_COMPLETION_ERROR;
}

/* `fields` are those of alerts_open()'s rule. */
static void describe_still(struct alert *alert, const struct lttng_event_field_value *fields)
{
	const struct ev_progress progress = {
		.still_ns = trigger_number(fields, 1),
		.unpolled_ns = trigger_number(fields, 3),
		.armed = trigger_number(fields, 4),
		.sleepers = trigger_number(fields, 5),
		.sampled = trigger_number(fields, 6),
		.counted_ns = trigger_number(fields, 7),
	};

	alert->value = MIN(progress.still_ns / NS_PER_MS, UINT32_MAX);
	alert->stall = progress.counted_ns - progress.still_ns;
	alert->next_ms = trigger_number(fields, 2);
	alert->waits = ev_progress_waits(&progress);
}

static void write_alert(int pipe, unsigned int kind, const struct lttng_event_field_value *fields)
{
	struct alert alert = { kind, trigger_number(fields, 0), trigger_number(fields, 1) };

	if (kind == ALERT_STILL)
		describe_still(&alert, fields);
	/* A full pipe means a storm, of which the recorder already knows. */
	if (write(pipe, &alert, sizeof(alert)) < 0)
		return;
}

struct triggers *alerts_open(const char *name, unsigned int kinds, uint64_t churn_events,
			     uint64_t still_ns, struct error *error)
{
	struct event_pattern patterns[EV_TYPES];
	const char *uncounted[EV_TYPES + 1] = {}, **next = uncounted;
	char still_filter[48];
	struct trigger_rule rules[ALERT_KINDS] = {
		[ALERT_STILL] = { patterns[EV_PROGRESS].text, .filter = still_filter,
				  .fields = { "pid", "still_ns", "next_ms", "unpolled_ns", "armed",
					      "sleepers", "sampled", "counted_ns" } },
		[ALERT_CHURN] = { EV_PROVIDER_PREFIX "*", uncounted, .every = churn_events },
	};

	snprintf(still_filter, sizeof(still_filter), "still_ns >= %" PRIu64, still_ns);
	for (enum ev_type type = 0; type < EV_TYPES; type++) {
		patterns[type] = session_pattern(type);
		if (!counts_as_churn(type) && ev_infos[type].class != EV_CLASS_DIGEST)
			*next++ = patterns[type].text;
	}
	for (enum alert_kind kind = 0; kind < ARRAY_SIZE(sources); kind++)
		rules[kind] = (struct trigger_rule){
			.pattern = patterns[sources[kind].type].text,
			.filter = sources[kind].filter,
			.fields = { "pid", sources[kind].value },
		};
	for (enum alert_kind kind = 0; kind < ALERT_KINDS; kind++)
		if (!(kinds & 1U << kind))
			rules[kind].pattern = NULL;
	return triggers_open(&(struct trigger_options){ name, rules, ALERT_KINDS, write_alert,
							.may_drop = true },
			     error);
}

bool alerts_next(struct triggers *alerts, struct alert *alert)
{
	return read(triggers_fd(alerts), alert, sizeof(*alert)) == sizeof(*alert);
}
