/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The events that the recorder must learn of as they happen. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/triggers.h"

enum alert_kind {
	ALERT_OPENED, /* a device */
	ALERT_COMPLETION, /* failed, and not by a flush; `value` is the status */
	ALERT_ASYNC, /* `value` is the event's type */
	/* For these two, `value` is the QP's serial number. */
	ALERT_QP_FAILED, /* its first error, or a flush that was not asked for */
	ALERT_QP_CLOSED, /* the program moved it to the error state */
	ALERT_CM_FAILED, /* rdma_cm could not make a connection; `value` is the event's type */
	ALERT_EXITED, /* the program called exit() */
	ALERT_DUMPED, /* `value` is the number of objects */
	ALERT_ENDED, /* the event writer wrote process_end */
	ALERT_RETALLIED, /* the tally that comes before a dump */
	ALERT_STILL, /* its traffic has stood still for `value` milliseconds */
	ALERT_CHURN, /* another `churn_events` control events; no `pid` */
	ALERT_KINDS
};

struct alert {
	enum alert_kind kind;
	pid_t pid; /* as the process sees it */
	uint32_t value;
	/* For ALERT_STILL */
	uint64_t stall; /* the same in each alert until traffic moves again */
	uint32_t next_ms;
	bool waits;
};

/* `kinds` is a mask of 1 << kind. ALERT_STILL comes from `still_ns` on. NULL on failure. */
struct triggers *alerts_open(const char *name, unsigned int kinds, uint64_t churn_events,
			     uint64_t still_ns, struct error *error);

/* Never blocks. */
bool alerts_next(struct triggers *alerts, struct alert *alert);
