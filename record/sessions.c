// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/sessions.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "util/clock.h"
#include "util/rank.h"

/* LTTng looks for blocked buffers every 2 s. */
#define UNBLOCK_WAIT (5 * NS_PER_S)
/* See metadata_period(). */
#define FEW_PROCESSES 16
#define RARE_METADATA_S 60

static bool is_shared(const struct sessions *sessions)
{
	return sessions->main.kind == SESSION_SHARED;
}

int sessions_plan(struct sessions *sessions, unsigned int sharers, struct error *error)
{
	struct session *first = &sessions->main;
	const struct recorder_options *options = first->options;

	sessions->machine = buffers_machine();
	if (buffers_plan(first->plan, options, &sessions->machine, sharers, error))
		return -1;
	if (options->ring || options->own_relay || options->scope == RECORD_ALL)
		return 0;
	first->kind = SESSION_HOST;
	sessions->ranks = MAX(sharers, rank_world_size());
	first->plan[CHANNEL_DATA].packets = 0;
	for (unsigned int size = 0; size < BUFFER_SIZES; size++)
		sessions->sizes[size].limit = buffers_plan_size(
			sessions->sizes[size].plan, size, options, &sessions->machine, sharers);
	return 0;
}

/*
 * For the next process. With per-process buffers, only a timer gets the metadata to the disk before
 * the process ends. But the daemons of LTTng 2.13 deadlock if one process's timer fires in the
 * microseconds in which another's is being stopped. The risk grows with the square of their number.
 */
static unsigned int metadata_period(const struct sessions *sessions)
{
	if (sessions->main.options->metadata_s)
		return sessions->main.options->metadata_s;
	if (LTTNG_UNBLOCKS || sessions->added < FEW_PROCESSES / sessions->ranks)
		return 1;
	return RARE_METADATA_S;
}

static struct process_session *start_another(struct sessions *sessions, unsigned int size,
					     struct error *error)
{
	const struct session *first = &sessions->main;
	struct process_session *other = calloc(1, sizeof(*other));
	struct process_session **slot = other ? array_add(&sessions->others) : NULL;
	size_t number = sessions->others.count;
	struct session *session;

	if (!slot) {
		free(other);
		error_set(error, "out of memory");
		return NULL;
	}
	*slot = other;
	other->size = size;
	session = &other->session;
	*session = (struct session){ SESSION_PROCESSES, first->options, .folder = first->folder,
				     .url = first->url, .answered = first->answered };
	session->metadata_s = metadata_period(sessions);
	snprintf(session->name, sizeof(session->name), "%.100s-%zu", first->name, number);
	memcpy(session->plan, sessions->sizes[size].plan, sizeof(session->plan));
	if (LTTNG_UNBLOCKS && first->folder) {
		snprintf(other->folder, sizeof(other->folder), "%s/ust/session-%zu", first->folder,
			 number);
		session->folder = other->folder;
	}
	return session_create(session, error) || session_start(session, error) ? NULL : other;
}

int sessions_start(struct sessions *sessions, struct error *error)
{
	if (session_start(&sessions->main, error))
		return -1;
	return is_shared(sessions) || start_another(sessions, 0, error) ? 0 : -1;
}

static struct process_session *find_usable(const struct sessions *sessions, unsigned int size)
{
	array_for_each(&sessions->others, other)
		if ((*other)->size == size &&
		    (*other)->session.metadata_s == metadata_period(sessions) &&
		    (!LTTNG_UNBLOCKS ||
		     (!(*other)->processes && clock_now_ns() >= (*other)->usable_at)))
			return *other;
	return NULL;
}

int sessions_add(struct sessions *sessions, pid_t pid, struct session **chosen, struct error *error)
{
	const struct machine now = buffers_machine();

	*chosen = is_shared(sessions) ? &sessions->main : NULL;
	for (unsigned int size = 0; !*chosen && size < BUFFER_SIZES; size++) {
		struct process_session *other;

		if (sessions->sizes[size].processes == sessions->sizes[size].limit ||
		    buffers_bytes(sessions->sizes[size].plan, false) * now.cpus > now.room)
			continue;
		other = find_usable(sessions, size) ?: start_another(sessions, size, error);
		if (!other)
			return -1;
		sessions->sizes[size].processes++;
		sessions->added++;
		other->processes++;
		*chosen = &other->session;
	}
	return *chosen ? session_track(*chosen, pid, error) : 0;
}

void sessions_remove(struct sessions *sessions, const struct session *session, int status)
{
	array_for_each(&sessions->others, other) {
		if (session != &(*other)->session)
			continue;
		sessions->sizes[(*other)->size].processes--;
		(*other)->processes--;
		(*other)->usable_at =
			status >= 0 && WIFEXITED(status) ? 0 : clock_now_ns() + UNBLOCK_WAIT;
	}
}

static int share(struct session *session, pid_t pid, bool tracked, struct error *error)
{
	if (tracked)
		return session_track(session, pid, error);
	session_untrack(session, pid);
	return 0;
}

int sessions_share(struct sessions *sessions, pid_t pid, bool tracked, struct error *error)
{
	int ret = share(&sessions->main, pid, tracked, error);

	array_for_each(&sessions->others, other)
		if (LTTNG_UNBLOCKS && (*other)->processes)
			ret |= share(&(*other)->session, pid, tracked, error);
	return ret;
}

bool sessions_name_processes(const struct sessions *sessions)
{
	return !LTTNG_UNBLOCKS && !is_shared(sessions) && !sessions->main.url;
}

void sessions_dump_state(struct sessions *sessions)
{
	if (is_shared(sessions))
		session_dump_state(&sessions->main);
	array_for_each(&sessions->others, other)
		if ((*other)->processes)
			session_dump_state(&(*other)->session);
}

int sessions_stop_processes(struct sessions *sessions, bool *lost, void (*busy)(void),
			    struct error *error)
{
	int ret = 0;

	array_for_each(&sessions->others, other) {
		ret |= session_stop(&(*other)->session, lost, busy, error);
		busy();
	}
	return ret;
}

void sessions_destroy(struct sessions *sessions)
{
	array_for_each(&sessions->others, other) {
		session_destroy(&(*other)->session);
		free(*other);
	}
	free(sessions->others.items);
	session_destroy(&sessions->main);
}
