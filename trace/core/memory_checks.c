// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/memory_checks.h"

#include <stdlib.h>
#include <string.h>

#include "format/recorder_protocol.h"
#include "trace/core/arm.h"
#include "trace/core/buffer_check.h"
#include "trace/core/children.h"
#include "trace/core/mr_watch.h"
#include "trace/core/unmap_hooks.h"

static bool is_set_to(const char *name, const char *value)
{
	return !strcmp(secure_getenv(name) ?: "", value);
}

void memory_checks_follow(unsigned int wants)
{
	static bool configured, may_hook, checks_buffers, was_recorded;
	bool recorded = wants & WANT_CONTROL, unmaps, buffers;

	/* The first call is the program's own thread's, so no setenv() is in progress there. */
	if (!configured) {
		may_hook = !is_set_to("IBVTRACE_WATCH_MEMORY", "0");
		checks_buffers = is_set_to(CHECK_BUFFERS_VARIABLE, "1");
		configured = true;
	}
	if (!recorded && !was_recorded)
		return;
	was_recorded = recorded;
	unmaps = recorded && may_hook && wants & WANT_REQUESTS;
	buffers = recorded && checks_buffers && wants & WANT_DATA_PATH;
	children_watch(recorded);
	mr_watch_enable(unmaps || buffers);
	unmap_hooks_enable(unmaps);
	buffer_check_enable(buffers);
	if (unmaps)
		mr_watch_patrol();
	memory_checks_flush();
}

void memory_checks_flush(void)
{
	mr_watch_flush();
	children_flush();
}

void memory_checks_forked(void)
{
	mr_watch_forked();
	buffer_check_forked();
	/* The child's objects stay armed as the parent's were. */
	if (children_forked())
		arm_choose_handlers(0);
}
