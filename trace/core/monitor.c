// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * lttng-ust does not tell a library when a recording starts to want its events, or stops. So this
 * thread asks each trace library every SINK_POLL_MS, and at once when `lttng start` requests a
 * state dump. It writes the dump, publishes what is wanted in each device's `wants`, and arms or
 * disarms the data path to match. While packed records are wanted it also wakes every FLUSH_NS to
 * send them, and while progress is wanted, every PROGRESS_LOOK_NS to read the counts.
 * sampling.c says how often it must look at the queues that the program drives itself.
 */
#include "trace/core/monitor.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/threads.h"
#include "trace/core/arm.h"
#include "trace/core/core.h"
#include "trace/core/deferred.h"
#include "trace/core/dump.h"
#include "trace/core/lifecycle.h"
#include "trace/core/memory_checks.h"
#include "trace/core/pending.h"
#include "trace/core/progress.h"
#include "trace/core/ring.h"
#include "trace/core/sampling.h"
#include "util/clock.h"

#define CHECK_NS (SINK_POLL_MS * NS_PER_MS)
#define FLUSH_NS (4 * NS_PER_MS)

static _Atomic(uint32_t) wake_calls;
static _Atomic(unsigned int) all_wants;
static atomic_bool stopped;
/* Under the lock. */
static bool running;
static void (*stage_watcher)(bool wanted);

static void note_wants(struct provider *provider, unsigned int wants)
{
	if (provider->wants & WANT_DATA_PATH && !(wants & WANT_DATA_PATH))
		progress_interrupt();
	if (provider->wants & WANT_SAMPLES && !(wants & WANT_SAMPLES))
		sampling_interrupt();
	provider->wants = wants;
}

/* Lets the data path know. */
static void publish_wants(void)
{
	for (struct tracked_device *device = devices; device; device = device->next)
		device->wants = device->provider->wants;
}

static void publish_all(unsigned int wants)
{
	if (!wants)
		deferred_resume();
	if ((atomic_exchange(&all_wants, wants) ^ wants) & WANT_STAGES && stage_watcher)
		stage_watcher(wants & WANT_STAGES);
}

/* The dump comes first, so that a recording knows an object before its first request. */
static unsigned int follow_sink(const struct sink *sink)
{
	struct sink_poll poll = sink->poll();

	if (poll.wants)
		deferred_stop();
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink == sink)
			note_wants(provider, poll.wants);
	if (poll.dump && poll.wants & (WANT_CONTROL | WANT_PROGRESS))
		dump_state(sink, poll.session);
	publish_wants();
	return poll.wants;
}

static void follow_recordings(void)
{
	unsigned int before = all_wants, wants = 0;

	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink && !provider_shares_sink(provider))
			wants |= follow_sink(provider->sink);
	publish_all(wants);
	pending_report(wants);
	memory_checks_follow(wants);
	arm_choose_handlers(wants);
	/* Also when nothing has changed, since a provider may have put its own pointer back. */
	if ((before | wants) & WANT_DATA_PATH)
		arm_all();
}

/* Returns when to do so again, or 0 if there are none now. */
static uint64_t sample_queues(uint64_t now)
{
	uint64_t gap = 0;

	if (!(all_wants & WANT_SAMPLES))
		return 0;
	core_lock_for_monitor();
	if (!stopped)
		gap = sampling_look();
	core_unlock();
	return gap ? now + gap : 0;
}

static void *monitor_main(void *unused)
{
	uint64_t next_check = 0, next_look = 0, next_sample = 0;
	uint32_t seen = 0;

	pthread_setname_np(pthread_self(), "ibvtrace");
	lifecycle_join_tracer();
	while (!stopped) {
		uint32_t calls = wake_calls;
		uint64_t now = clock_now_ns(), wait;

		rings_flush_all();
		if (calls != seen || now >= next_check) {
			seen = calls;
			next_check = now + CHECK_NS;
			core_lock_for_monitor();
			follow_recordings();
			core_unlock();
			next_sample = next_sample ?: now;
		}
		if (next_sample && now >= next_sample)
			next_sample = sample_queues(now);
		if (all_wants & WANT_PROGRESS && now >= next_look) {
			next_look = now + PROGRESS_LOOK_NS;
			core_lock_for_monitor();
			if (!stopped)
				progress_look();
			core_unlock();
		}
		wait = (all_wants & WANT_PROGRESS ? MIN(next_check, next_look) : next_check) - now;
		if (all_wants & WANT_PACKED)
			wait = FLUSH_NS;
		if (next_sample)
			wait = MIN(wait, next_sample - now);
		syscall(SYS_futex, &wake_calls, FUTEX_WAIT_PRIVATE, seen,
			&(struct timespec){ .tv_nsec = (long)MIN(wait, CHECK_NS) });
	}
	return NULL;
}

static bool start_thread(void)
{
	pthread_t thread;

	return !threads_start(&thread, monitor_main, NULL);
}

void monitor_start(void)
{
	lifecycle_join_tracer();
	core_lock();
	dump_learn_process();
	running = running || start_thread();
	/* With no thread, nothing could disarm: stand down. */
	if (running)
		follow_recordings();
	core_unlock();
	monitor_wake();
}

void monitor_wake(void)
{
	int saved = errno;

	wake_calls++;
	syscall(SYS_futex, &wake_calls, FUTEX_WAKE_PRIVATE, 1);
	errno = saved;
}

void monitor_forked(void)
{
	running = false;
	for (struct provider *provider = providers; provider; provider = provider->next) {
		if (provider->sink)
			provider->sink->pause();
		note_wants(provider, 0);
	}
	publish_wants();
	publish_all(0);
	memory_checks_forked();
}

void monitor_exit(void)
{
	stopped = true;
	memory_checks_flush();
	rings_flush_all();
	if (all_wants & WANT_SAMPLES && lifecycle_join_tracer() && core_lock_at_exit()) {
		if (!(all_wants & WANT_PROGRESS))
			sampling_look_thoroughly();
		progress_write(NULL);
		core_unlock();
	}
	for (struct provider *provider = providers; provider; provider = provider->next) {
		const struct sink *sink = provider->sink;

		if (!sink || provider_shares_sink(provider))
			continue;
		sink->finish();
		sink->emit(EV_PROCESS_EXIT, "",
			   &(struct ev_process_exit){ rings_count_records(sink) }, 0, NULL);
	}
}

EXPORT void ibvt_core_watch_stages(void (*changed)(bool wanted))
{
	core_lock();
	stage_watcher = changed;
	changed(all_wants & WANT_STAGES);
	core_unlock();
}
