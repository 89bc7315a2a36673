// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void child_stop(struct decoder_child *child)
{
	subprocess_stop(&child->process, SIGKILL);
	frame_queue_close(&child->queue);
	tempdir_remove(&child->tempdir);
}

int child_start(struct decoder_child *child, struct decoder_job *job,
		int (*function)(void *job, int socket), struct error *error)
{
	job->queue = &child->queue;
	job->tempdir = &child->tempdir;
	if (frame_queue_open(&child->queue, error) ||
	    (job->catalog->traces.count && tempdir_create(&child->tempdir, error)) ||
	    tempdir_start_child(&child->tempdir, &child->process, function, job, error)) {
		child_stop(child);
		return -1;
	}
	child->queue.fd = child->process.socket;
	return 0;
}

/* Only a crash can be the input's fault. The decoder is left for child_stop() to reap. */
bool child_explain_death(const struct decoder_child *child, struct error *error)
{
	siginfo_t end = {};

	TEMP_FAILURE_RETRY(waitid(P_PID, child->process.pid, &end, WEXITED | WNOWAIT));
	if (end.si_code != CLD_KILLED && end.si_code != CLD_DUMPED) {
		error_set(error, "the decoder died");
		return true;
	}
	if (end.si_status == SIGKILL) {
		error_set(error, DECODER_KILLED "; give it more memory, or name fewer traces");
		return false;
	}
	error_set(error, "the decoder died: %s", strsignal(end.si_status));
	return end.si_status == SIGABRT || end.si_status == SIGSEGV || end.si_status == SIGBUS ||
	       end.si_status == SIGTRAP || end.si_status == SIGFPE || end.si_status == SIGILL;
}

bool child_skip_failed_call(const struct decoder_child *child, struct catalog *catalog,
			    struct notices *notices, const struct error *cause)
{
	struct library_call call = child->queue.memory->call;
	struct catalog_trace *trace;

	if (!call.active)
		return false;
	trace = &catalog->traces.items[call.trace];
	if (call.stream != SIZE_MAX) {
		uint64_t *fatal = array_add(&trace->streams.items[call.stream].fatal_reads);

		if (fatal)
			*fatal = call.read;
		return fatal;
	}
	trace->unreadable = true;
	notices_add(notices, READER_DAMAGED, "%s is damaged and cannot be read: %s", trace->path,
		    cause->text);
	return true;
}
