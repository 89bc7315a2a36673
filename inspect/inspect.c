// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/inspect.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/shm_port.h"
#include "inspect/compare.h"
#include "inspect/threads.h"
#include "util/clock.h"
#include "util/process.h"
#include "util/rank.h"
#include "util/text.h"

/* After the first look: a glance that is enough for a busy job, and then one that can judge. */
static const uint64_t waits_ns[] = { INSPECTION_STILL_NS / 5, INSPECTION_STILL_NS * 11 / 10 };

/* A process that is being inspected. */
struct subject {
	struct seen_process identity; /* and its threads at the first look */
	struct seen_process seen;
	uint64_t start_ticks;
	uint64_t first_ns;
	struct target *target; /* NULL without the right to read it */
	struct look first, last;
	bool gone;
};

struct inspector {
	ARRAY(struct subject) subjects;
	struct kernel_look first, last;
	inspect_notice *notice;
	bool named; /* the user chose the processes */
	bool failed;
};

/* As it was when the process started. */
static void read_rank(struct seen_process *process)
{
	ARRAY(char *) entries = {};
	char path[64], **entry;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/environ", process->pid);
	file = fopen(path, "re");
	while ((entry = array_add(&entries)) && file && getdelim(entry, &size, '\0', file) > 0)
		size = 0;
	process->rank = -1;
	if (entry) {
		free(*entry);
		*entry = NULL;
		process->rank = rank_in(entries.items);
		process->world_size = rank_world_size_in(entries.items);
	}
	if (file)
		fclose(file);
	array_for_each(&entries, text)
		free(*text);
	free(entries.items);
}

/* After a failure that has set errno and `why`. */
static void leave_out(struct inspector *inspector, struct subject *subject, struct error *why)
{
	pid_t pid = (pid_t)subject->identity.pid;

	subject->gone = true;
	if (errno == ESRCH || process_start_ticks(pid) != subject->start_ticks)
		error_set(why, "process %d exited while it was being inspected", pid);
	inspector->notice(why);
}

static void add_subject(struct inspector *inspector, pid_t pid)
{
	struct process_info info = {};
	struct subject *subject;
	struct error why;

	array_for_each(&inspector->subjects, known)
		if (known->identity.pid == (uint32_t)pid)
			return;
	subject = array_add(&inspector->subjects);
	inspector->failed |= !subject;
	if (!subject)
		return;
	process_inspect(pid, &info);
	subject->start_ticks = info.start_ticks;
	subject->identity.pid = pid;
	text_copy(subject->identity.name, EV_STRING_SIZE, info.name);
	gethostname(subject->identity.host, EV_STRING_SIZE - 1);
	read_rank(&subject->identity);
	subject->target = target_open(pid, &why);
	if (!subject->target && (errno == EACCES || errno == EPERM))
		subject->identity.limits = SEEN_NO_RIGHT;
	else if (!subject->target)
		leave_out(inspector, subject, &why);
}

static void look_at_kernel(struct inspector *inspector, struct kernel_look *look)
{
	struct error why;

	kernel_look_free(look);
	if (!kernel_look(look, &why))
		return;
	kernel_look_free(look);
	if (look == &inspector->first)
		inspector->notice(&why);
}

/* The kernel also names the owners whose maps are closed to us. */
static void add_all(struct inspector *inspector)
{
	process_list all = process_list_all();

	array_for_each(&all, process)
		if (process->pid != getpid() && process_has_mapped(process->pid, "libibverbs") > 0)
			add_subject(inspector, process->pid);
	free(all.items);
	look_at_kernel(inspector, &inspector->last);
	array_for_each(&inspector->last.cqs, cq)
		if (cq->pid)
			add_subject(inspector, cq->pid);
}

/* shm0's threads stand for an adapter, so their work says nothing about the program's. */
static void add_thread(void *data, const struct ev_thread_state *now)
{
	struct seen_process *process = data;
	struct seen_thread *thread;

	if (now->tid != process->pid &&
	    !strncmp(now->name, SHM_DEVICE_NAME, strlen(SHM_DEVICE_NAME)))
		return;
	thread = array_add(&process->threads);
	if (thread)
		*thread =
			(struct seen_thread){ *now,
					      thread_switches((pid_t)process->pid, (pid_t)now->tid),
					      !strcmp(now->state, "running") };
}

/* Returns false if the process has gone. */
static bool look_at(struct inspector *inspector, struct subject *subject, struct look *look,
		    struct seen_process *threads)
{
	pid_t pid = (pid_t)subject->identity.pid;
	struct error why;

	look_free(look);
	*look = (struct look){};
	threads_visit(pid, SIZE_MAX, add_thread, threads);
	errno = ESRCH;
	if (threads->threads.count &&
	    (!subject->target || !target_look(subject->target, look, &why))) {
		if (process_start_ticks(pid) == subject->start_ticks)
			return true;
		errno = ESRCH;
	}
	leave_out(inspector, subject, &why);
	return false;
}

static void compare_threads(struct seen_process *now, const struct seen_process *before)
{
	array_for_each(&now->threads, thread) {
		array_for_each(&before->threads, old) {
			if (old->now.tid != thread->now.tid)
				continue;
			thread->switches -= MIN(old->switches, thread->switches);
			thread->busy &= old->busy;
		}
	}
}

static void look_again(struct inspector *inspector, struct subject *subject)
{
	const struct look_sources first = { &subject->first, &inspector->first };
	const struct look_sources last = { &subject->last, &inspector->last };
	struct seen_process *seen = &subject->seen;
	struct timespec now;

	seen_process_clear(seen);
	*seen = subject->identity;
	memset(&seen->threads, 0, sizeof(seen->threads));
	seen->span_ns = clock_now_ns() - subject->first_ns;
	clock_gettime(CLOCK_REALTIME, &now);
	seen->time_ns = now.tv_sec * NS_PER_S + now.tv_nsec;
	if (!look_at(inspector, subject, &subject->last, seen))
		return;
	compare_threads(seen, &subject->identity);
	inspector->failed |= !compare_looks(seen, &first, &last);
}

/* Whether a longer wait could show nothing more. */
static bool is_in_motion(const struct seen_process *process)
{
	array_for_each(&process->qps, qp)
		if (seen_qp_is_stuck(qp) || qp->error.status ||
		    qp->state.attr.qp_state == IBV_QPS_ERR)
			return false;
	array_for_each(&process->cqs, cq)
		if (cq->overrun)
			return false;
	return !process->qps.count || (process->moved && !seen_is_stopped(process));
}

static void sleep_until(uint64_t ns)
{
	const struct timespec end = { (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
		;
}

static void watch(struct inspector *inspector)
{
	bool in_motion = !inspector->subjects.count;
	uint64_t start;

	look_at_kernel(inspector, &inspector->first);
	array_for_each(&inspector->subjects, subject) {
		if (!subject->gone)
			look_at(inspector, subject, &subject->first, &subject->identity);
		subject->first_ns = clock_now_ns();
	}
	start = clock_now_ns();
	for (size_t i = 0; i < ARRAY_SIZE(waits_ns) && !in_motion; i++) {
		sleep_until(start + waits_ns[i]);
		look_at_kernel(inspector, &inspector->last);
		in_motion = true;
		array_for_each(&inspector->subjects, subject) {
			if (!subject->gone)
				look_again(inspector, subject);
			in_motion &= subject->gone || is_in_motion(&subject->seen);
		}
	}
}

/*
 * While the kernel answers a query it refuses to destroy that QP. So a process that is making or
 * destroying QPs is not asked about.
 */
static void finish(struct inspector *inspector, struct subject *subject,
		   struct inspection *inspection)
{
	const struct look_sources last = { &subject->last, &inspector->last };
	struct seen_process *slot;

	if (subject->gone || (!inspector->named && !subject->seen.devices.count))
		return;
	if (subject->first.qps.count == subject->last.qps.count)
		query_attributes(&subject->seen, &last);
	else
		subject->seen.limits |= SEEN_NO_QUERY;
	slot = array_add(&inspection->processes);
	inspector->failed |= !slot;
	if (slot) {
		*slot = subject->seen;
		subject->seen = (struct seen_process){};
	}
}

int inspect_processes(struct inspection *inspection, const pid_t *pids, size_t count,
		      inspect_notice *notice, struct error *error)
{
	struct inspector inspector = { .notice = notice, .named = count > 0 };

	for (size_t i = 0; i < count; i++)
		add_subject(&inspector, pids[i]);
	if (!count)
		add_all(&inspector);
	watch(&inspector);
	array_for_each(&inspector.subjects, subject) {
		finish(&inspector, subject, inspection);
		seen_process_clear(&subject->identity);
		seen_process_clear(&subject->seen);
		look_free(&subject->first);
		look_free(&subject->last);
		if (subject->target)
			target_close(subject->target);
	}
	free(inspector.subjects.items);
	kernel_look_free(&inspector.first);
	kernel_look_free(&inspector.last);
	return inspector.failed ? error_set(error, "out of memory") : 0;
}
