// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/members.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "inspect/threads.h"
#include "record/placement.h"
#include "util/clock.h"
#include "util/text.h"

#define BUFFERS_WAIT (12 * NS_PER_S)

/* process_begin tells the reader to expect events of this process. A ring would overwrite it. */
static void write_begin(struct recording *recording, struct covered *covered, pid_t own_pid,
			uint32_t pid_ns)
{
	const struct event_writer_message message = {
		.type = EV_PROCESS_BEGIN,
		.event.process_begin = { own_pid, pid_ns,
					 recording->options->scope == RECORD_COMMAND },
	};

	if (!covered->expected && !recording->options->ring)
		helpers_write(&recording->helpers, &message);
	covered->expected = true;
}

static bool is_final(enum coverage_state state)
{
	return state == COVERAGE_RECORDED || state == COVERAGE_NO_ROOM || state == COVERAGE_MISSED;
}

/* Returns whether it could be recorded, and only the daemon has yet to act. */
static bool review(struct recording *recording, const struct watched *process)
{
	struct covered *covered = coverage_get(&recording->coverage, process->pid);
	enum coverage_state state;
	bool runs;

	if (!covered || is_final(covered->state))
		return false;
	state = coverage_examine(process->pid);
	/* A dying process has nothing mapped, so its last state stands. */
	runs = process_has_mapped(process->pid, "/") &&
	       process_start_ticks(process->pid) == process->start_ticks;
	/* A command's process registers before it loads lttng-ust, so its maps prove nothing. */
	if (!runs || recording->options->scope == RECORD_COMMAND)
		state = covered->state;
	if (sessions_name_processes(&recording->sessions) &&
	    (!runs || state == COVERAGE_RECORDED || state == COVERAGE_NO_BUFFERS)) {
		if (coverage_has_trace(recording->folder.path, process->pid))
			state = COVERAGE_RECORDED;
		else if (runs)
			state = COVERAGE_NO_BUFFERS;
	}
	covered->state = state;
	if (state == COVERAGE_RECORDED || state == COVERAGE_NO_BUFFERS)
		write_begin(recording, covered, process->own_pid, process->pid_ns);
	return runs && state == COVERAGE_NO_BUFFERS;
}

int members_add(struct recording *recording, pid_t pid, pid_t own_pid, struct error *error)
{
	struct watched *process = watch_add(&recording->watch, pid, own_pid);
	struct covered *covered = process ? coverage_get(&recording->coverage, pid) : NULL;

	if (!covered)
		return 0;
	helpers_follow(&recording->helpers, own_pid);
	if (recording->options->scope == RECORD_COMMAND) {
		write_begin(recording, covered, own_pid, process->pid_ns);
		/* Assume the best: it may end before we can look, and it reports a failure. */
		if (!sessions_name_processes(&recording->sessions) && !is_final(covered->state))
			covered->state = COVERAGE_RECORDED;
	}
	if (sessions_add(&recording->sessions, pid, &process->session, error))
		return -1;
	if (!process->session) {
		covered->state = COVERAGE_NO_ROOM;
		write_begin(recording, covered, own_pid, process->pid_ns);
	}
	return 0;
}

/* LTTng names a trace by program, PID and second, and overwrites one that has the same name. */
static void await_next_second(void)
{
	const time_t start = time(NULL);

	while (time(NULL) == start)
		usleep(10000);
}

int members_register(struct recording *recording, struct registration caller, struct error *error)
{
	struct watched *process = watch_find(&recording->watch, caller.pid);
	struct covered *covered;

	if (!process) {
		int ret = members_add(recording, caller.pid, caller.own_pid, error);

		process = watch_find(&recording->watch, caller.pid);
		if (process)
			process->by_path = caller.by_path;
		return ret;
	}
	covered = coverage_get(&recording->coverage, caller.pid);
	/* A second call at the same address means that it has called exec(). */
	if (!covered || process->by_path != caller.by_path)
		return 0;
	if (sessions_name_processes(&recording->sessions))
		await_next_second();
	covered->expected = false;
	write_begin(recording, covered, caller.own_pid, process->pid_ns);
	return 0;
}

void members_discover(struct recording *recording, pid_t hint)
{
	size_t known = recording->watch.processes.count;

	watch_discover(&recording->watch, hint);
	for (; known < recording->watch.processes.count; known++) {
		const struct watched *process = &recording->watch.processes.items[known];
		struct covered *covered = coverage_get(&recording->coverage, process->pid);

		/* Its alert came through the daemon, so it has buffers. */
		if (covered && process->own_pid == hint) {
			covered->state = COVERAGE_RECORDED;
			write_begin(recording, covered, hint, process->pid_ns);
		}
	}
}

void members_missed(struct recording *recording, pid_t pid, pid_t own_pid, const char *name)
{
	struct covered *covered = coverage_get(&recording->coverage, pid);

	if (!covered || covered->state == COVERAGE_NO_ROOM)
		return;
	covered->state = COVERAGE_MISSED;
	/* It may have ended before we could read its name. */
	if (!*covered->info.name)
		text_copy(covered->info.name, sizeof(covered->info.name), name);
	write_begin(recording, covered, own_pid, process_pid_ns(pid));
}

static bool is_listed(const process_list *list, const struct process_info *info)
{
	array_for_each(list, listed)
		if (listed->pid == info->pid && listed->start_ticks == info->start_ticks)
			return true;
	return false;
}

/*
 * A traced process opens its device just before it registers, so a single search proves nothing. A
 * process whose parent has the device open may only have inherited the descriptor.
 */
void members_search(struct recording *recording)
{
	struct coverage *coverage = &recording->coverage;
	process_list descendants = process_descendants(getppid(), true), unregistered = {};
	struct process_info *added;

	array_for_each(&descendants, info) {
		if (watch_find(&recording->watch, info->pid) ||
		    !strncmp(info->name, "ibvtrace", 8) ||
		    process_has_mapped(info->pid, VERBS_LIBRARY) <= 0)
			continue;
		coverage->saw_libibverbs = true;
		if (!process_has_open(info->pid, VERBS_DEVICE_FILE) ||
		    process_has_open(info->parent, VERBS_DEVICE_FILE))
			continue;
		if (is_listed(&coverage->unregistered, info))
			members_missed(recording, info->pid, process_own_pid(info->pid),
				       info->name);
		else if ((added = array_add(&unregistered)))
			*added = *info;
	}
	free(descendants.items);
	free(coverage->unregistered.items);
	coverage->unregistered = unregistered;
}

bool members_review(struct recording *recording)
{
	bool waiting = false;

	array_for_each(&recording->watch.processes, process)
		waiting |= review(recording, process);
	return waiting;
}

void members_await_buffers(struct recording *recording)
{
	uint64_t deadline = clock_now_ns() + BUFFERS_WAIT;

	while (members_review(recording) && clock_now_ns() < deadline)
		usleep(20000);
}

void members_write_end(void *argument, const struct watched *process)
{
	const struct recording *recording = argument;
	const struct event_writer_message message = {
		.type = EV_PROCESS_END,
		.noticed_ns = process->ended_ns,
		.event.process_end = { .process = process->own_pid,
				       .process_ns = process->pid_ns,
				       .status = process->status },
	};

	helpers_write(&recording->helpers, &message);
}

void members_remove(struct recording *recording, const struct watched *process)
{
	review(recording, process);
	sessions_remove(&recording->sessions, process->session, process->status);
}

static void write_look(const struct recording *recording, const struct watched *process,
		       const struct threads_look *look, uint64_t now)
{
	struct event_writer_message message = { EV_PROCESS_STATE,
						.event.process_state = look->process };

	message.event.process_state.process = process->own_pid;
	message.event.process_state.process_ns = process->pid_ns;
	message.event.process_state.unchanged_ns = now - process->look.since;
	helpers_write(&recording->helpers, &message);
	message.type = EV_THREAD_STATE;
	for (size_t i = 0; i < MIN(look->process.threads, THREADS_SHOWN); i++) {
		message.event.thread_state = look->threads[i];
		message.event.thread_state.process = process->own_pid;
		message.event.thread_state.process_ns = process->pid_ns;
		helpers_write(&recording->helpers, &message);
	}
}

/* A ring is spared the states of a process whose traffic moves, which would shorten its history. */
void members_look(struct recording *recording, bool all)
{
	array_for_each(&recording->watch.processes, process) {
		uint64_t now = clock_now_ns();
		struct threads_look look;
		bool settled, stopped;

		if (!threads_look(process->pid, &look))
			continue;
		placement_write(recording, process, all);
		stopped = look.process.stopped;
		settled = look.digest == process->look.digest;
		if (!settled)
			process->look.since = now;
		process->look.digest = look.digest;
		if (stopped)
			standstill_stopped(&process->still, now);
		if (recording->options->ring && !standstill_length(&process->still, now))
			settled = false;
		/* A live viewer gets nothing from before it joined, and no dump of this process. */
		if (all || (stopped && recording->options->own_relay) ||
		    (settled && now >= process->look.again_at) ||
		    (look.digest != process->look.written &&
		     (settled || stopped != process->look.written_stopped))) {
			write_look(recording, process, &look, now);
			/* A look is void if it came before the process's first event. */
			process->look.again_at = now + MAX(now - process->look.since, NS_PER_S);
			process->look.written = look.digest;
			process->look.written_stopped = stopped;
		}
	}
}

size_t members_write_alive(struct recording *recording)
{
	size_t owing = 0;

	array_for_each(&recording->watch.processes, process) {
		const struct covered *covered = coverage_get(&recording->coverage, process->pid);
		struct event_writer_message message = { .type = EV_PROCESS_ALIVE };
		struct process_info now;

		if (!covered || !covered->expected || !process_inspect(process->pid, &now))
			continue;
		message.event.process_alive =
			(struct ev_process_alive){ process->own_pid, process->pid_ns, now.stopped };
		helpers_write(&recording->helpers, &message);
		process->owes_dump = !now.stopped && covered->state == COVERAGE_RECORDED;
		process->owes_tally = process->owes_dump;
		owing += process->owes_dump;
	}
	return owing;
}
