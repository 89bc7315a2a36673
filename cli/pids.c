// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/pids.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "record/daemon.h"
#include "record/watch.h"
#include "util/process.h"
#include "util/units.h"

int pids_parse(char *list, pid_t pids[MAX_PIDS], size_t *count, struct error *error)
{
	static const char separators[] = ", \n";
	uint64_t pid;

	if (!list[strspn(list, separators)])
		return error_set(error, "no process is named");
	for (char *rest, *word; (word = strtok_r(list, separators, &rest)); list = NULL) {
		if (parse_number(word, 1, INT_MAX, &pid, error))
			return -1;
		if (*count == MAX_PIDS)
			return error_set(error, "more than %d processes", MAX_PIDS);
		pids[(*count)++] = (pid_t)pid;
	}
	return 0;
}

int pids_check(const pid_t *pids, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		pid_t pid = pids[i], whole = process_of_thread(pid);

		if (!process_start_ticks(pid))
			return error_set(error, "there is no process %d", pid);
		if (whole != pid)
			return error_set(error, "%d is a thread; its process is %d", pid, whole);
		if (kill(pid, 0) && errno == EPERM && getuid() && !daemon_inspect().system)
			return error_set(error,
					 "process %d is another user's, and only root's LTTng "
					 "session daemon can record it; see 'ibvtrace doctor'",
					 pid);
		if (!process_has_mapped(pid, CORE_LIBRARY))
			log_message(
				"process %d has not loaded the tracer, and gives no events until it "
				"does; NCCL, UCX and libfabric load it only with the package "
				"ibverbs-trace-autoload or LD_PRELOAD; see 'ibvtrace doctor --pid %d', "
				"or look at it as it is with 'ibvtrace inspect %d'",
				pid, pid, pid);
	}
	return 0;
}
