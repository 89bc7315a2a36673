/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Learns of events as they happen, through LTTng triggers. A trigger fires in every program that
 * the session daemon knows, whether that program is recorded or not.
 *
 * liblttng-ctl has no descriptor to wait on. So a thread waits for the notifications, and has each
 * one written to a pipe, which the caller can poll with its other descriptors.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct trigger_rule {
	const char *pattern; /* of event names; with NULL the rule is skipped */
	const char *const *exclusions; /* patterns, up to a NULL; optional */
	const char *filter; /* optional */
	const char *fields[9]; /* to capture, up to a NULL */
	uint64_t every; /* notify of only every Nth event; 0 is 1 */
};

struct lttng_event_field_value;

struct trigger_options {
	const char *name; /* the triggers' names begin with it, and must be new to the daemon */
	const struct trigger_rule *rules;
	unsigned int rule_count;
	/* Runs on the thread, and writes one message to `pipe`. `fields` may be NULL. */
	void (*on_match)(int pipe, unsigned int rule, const struct lttng_event_field_value *fields);
	bool may_drop; /* when the pipe is full, the write fails instead of waiting */
};

struct triggers;

/* Returns NULL on failure. Takes over SIGURG. */
struct triggers *triggers_open(const struct trigger_options *options, struct error *error);

/* The pipe. Reading never blocks, and it hangs up when the daemon has gone. -1 for NULL. */
int triggers_fd(const struct triggers *triggers);

/* Removes the triggers from the daemon. Takes NULL too. */
void triggers_close(struct triggers *triggers);

/* For `on_match`: a field by its place in the rule. 0 or "" if it was not captured. */
uint64_t trigger_number(const struct lttng_event_field_value *fields, unsigned int index);
const char *trigger_string(const struct lttng_event_field_value *fields, unsigned int index);
