// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Whether one running process can be recorded, by what it has loaded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/checkup.h"
#include "config.h"

#if ENABLE_LTTNG

#include "record/coverage.h"

/* As it was when the process started. */
static bool has_variable(pid_t pid, const char *setting)
{
	char path[64], *entry = NULL;
	bool found = false;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	file = fopen(path, "re");
	while (file && !found && getdelim(&entry, &size, '\0', file) > 0)
		found = !strcmp(entry, setting);
	if (file)
		fclose(file);
	free(entry);
	return found;
}

static void check_without_lttng(pid_t pid)
{
	if (!process_has_open(pid, VERBS_DEVICE_FILE)) {
		say_note("%d has loaded the tracer, but has opened no device that is traced", pid);
		say_fix("it gives events once it opens one");
		return;
	}
	say_problem("%d has a device open, but the tracer missed it or stood down", pid);
	say_fix("restart it with IBVTRACE_DEBUG=1, which prints the reason");
}

void check_process(pid_t pid)
{
	enum coverage_state state = coverage_examine(pid);
	struct process_info info;

	checkup_begin("process");
	if (process_has_mapped(pid, CORE_LIBRARY) < 0) {
		say_problem("you may not look into %d", pid);
		say_fix("run this as its user, or as root");
	} else if (has_variable(pid, "IBVTRACE=0")) {
		say_problem("%d was started with IBVTRACE=0", pid);
		say_fix("restart it without");
	} else if (state == COVERAGE_NO_TRACER) {
		say_problem("%d has not loaded the tracer, %s", pid,
			    process_has_mapped(pid, VERBS_LIBRARY) ? "though it has libibverbs" :
								     "nor libibverbs");
		say_fix("the tracer cannot be added to a running process; restart it "
			"under 'ibvtrace record', or with the loader in LD_PRELOAD; for mlx5 and EFA, "
			"installing " AUTOLOAD_PACKAGE " first also does it");
		say_fix("if it hangs now, 'ibvtrace inspect %d' looks inside without a tracer",
			pid);
	} else if (state == COVERAGE_NO_DEVICE) {
		check_without_lttng(pid);
	} else {
		say_ok("%d has loaded the tracer and LTTng, and %s", pid,
		       state == COVERAGE_RECORDED ? "is being recorded" :
						    "no recording has it now");
	}
	if (process_inspect(pid, &info) && info.stopped) {
		say_problem("%d is stopped, and cannot answer LTTng", pid);
		say_fix("let it continue");
	}
}

#else

void check_process(pid_t pid)
{
	checkup_begin("process");
	say_problem("this build cannot record %d", pid);
}

#endif
