// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Follows rdma_cm at the point where librdmacm writes its commands to the kernel.
 *
 * Its public functions would be a poor place. libibverbs loads us from inside the first of them, a
 * program may have taken their addresses with dlsym(), and rsockets and the synchronous calls use
 * them from within. But they all end in write(), so one GOT slot of librdmacm's shows every call
 * and every CM event (abi/ucma.h). Two more show the wait for acknowledgements, and the closing of
 * a channel (abi/library_calls.h).
 *
 * An ID exists before any device, and a failure to resolve an address never opens one. So librdmacm
 * counts as a provider, "rdmacm", with one nameless device and a trace library of its own, which is
 * loaded at the first command.
 */
#include "trace/core/cm.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "abi/library_calls.h"
#include "trace/core/callers.h"
#include "trace/core/cm_ids.h"
#include "trace/core/core.h"
#include "trace/core/hook.h"
#include "trace/core/lifecycle.h"
#include "trace/core/pending.h"
#include "trace/core/recorder.h"
#include "trace/core/ring.h"
#include "trace/core/stack.h"
#include "util/clock.h"
#include "util/debug.h"
#include "util/text.h"

/* Threads that can be between a command and its wait for acknowledgements at one time. */
#define WAITERS 32

static const struct {
	const char *function;
	enum ev_type type;
} verbs[UCMA_VERBS] = {
	[UCMA_CREATE_ID] = { "rdma_create_id", EV_CM_CREATE_ID },
	[UCMA_DESTROY_ID] = { "rdma_destroy_id", EV_CM_DESTROY_ID },
	[UCMA_BIND] = { "rdma_bind_addr", EV_CM_BIND_ADDR },
	[UCMA_LISTEN] = { "rdma_listen", EV_CM_LISTEN },
	[UCMA_RESOLVE_ADDR] = { "rdma_resolve_addr", EV_CM_RESOLVE_ADDR },
	[UCMA_RESOLVE_ROUTE] = { "rdma_resolve_route", EV_CM_RESOLVE_ROUTE },
	[UCMA_CONNECT] = { "rdma_connect", EV_CM_CONNECT },
	[UCMA_ACCEPT] = { "rdma_accept", EV_CM_ACCEPT },
	[UCMA_ESTABLISH] = { "rdma_establish", EV_CM_ESTABLISH },
	[UCMA_REJECT] = { "rdma_reject", EV_CM_REJECT },
	[UCMA_DISCONNECT] = { "rdma_disconnect", EV_CM_DISCONNECT },
	[UCMA_SET_OPTION] = { "rdma_set_option", EV_CM_SET_OPTION },
	[UCMA_JOIN_MULTICAST] = { "rdma_join_multicast", EV_CM_JOIN_MULTICAST },
	[UCMA_MIGRATE_ID] = { "rdma_migrate_id", EV_CM_MIGRATE_ID },
	[UCMA_QUERY] = { NULL, EV_CM_ADDRESS },
	[UCMA_GET_EVENT] = { "rdma_get_cm_event", EV_CM_EVENT },
};

static _Atomic(void *) real_write, real_close, real_cond_wait, real_socket_alloc;
static _Atomic(const void *) library;
static _Atomic(const struct tracked_device *) device;

/* Under the lock: the latest commands after which librdmacm may wait, at most one of a thread. */
static struct waiter {
	pthread_t thread;
	const char *function;
	uint32_t handle, cm_id, events_reported;
} waiters[WAITERS];

static bool only_asks(const struct ucma_command *command)
{
	return command->verb == UCMA_GET_EVENT || command->verb == UCMA_QUERY;
}

static void open_library(void *unused)
{
	const struct tracked_device *opened = providers_open_device(library, "");

	if (opened)
		device = opened;
}

/* Loads the trace library, or in a child restarts the tracer. */
static void attach(void)
{
	static _Atomic(unsigned int) generation;

	if (generation == lifecycle_generation || !library)
		return;
	if (!stack_call(open_library, NULL))
		recorder_report_untraced();
	generation = lifecycle_generation;
}

static void note_waiter(const struct ucma_command *command, uint32_t cm_id)
{
	static unsigned int oldest;
	struct waiter *waiter = waiters;

	while (waiter < waiters + WAITERS && !pthread_equal(waiter->thread, pthread_self()))
		waiter++;
	if (waiter == waiters + WAITERS)
		waiter = &waiters[oldest++ % WAITERS];
	*waiter = (struct waiter){ pthread_self(), verbs[command->verb].function, command->handle,
				   cm_id, command->events_reported };
}

/* Every layout begins as this one does. */
union cm_event {
	struct ev_cm_call base;
	struct ev_cm_listen listen;
	struct ev_cm_resolve resolve;
	struct ev_cm_reject reject;
	struct ev_cm_option option;
	struct ev_cm_join join;
};

static void add_arguments(const struct ucma_command *command, union cm_event *event)
{
	switch (command->verb) {
	case UCMA_LISTEN:
		event->listen.backlog = command->value;
		break;
	case UCMA_RESOLVE_ADDR:
	case UCMA_RESOLVE_ROUTE:
		event->resolve.timeout_ms = command->value;
		break;
	case UCMA_REJECT:
		event->reject.reason = command->value ? command->value : EV_CM_REJECT_CONSUMER;
		break;
	case UCMA_SET_OPTION:
		event->option.level = command->level;
		event->option.optname = command->optname;
		event->option.value = command->value;
		break;
	case UCMA_JOIN_MULTICAST:
		text_copy(event->join.group, sizeof(event->join.group), command->remote.text);
		break;
	default:
		break;
	}
}

/* Readies this thread to write an event. Returns NULL if it cannot. */
static const struct sink *ready_sink(void)
{
	const struct sink *sink = device ? device_sink(device) : NULL;

	if (!sink || !lifecycle_join_tracer())
		return NULL;
	if (device_wants(device) & WANT_PACKED)
		rings_flush_thread();
	return sink;
}

/* The event is written under the lock, so that the trace has an ID's states in their order. */
static void finish(int channel, const struct ucma_command *command, union cm_event *event)
{
	const struct sink *sink = ready_sink();

	add_arguments(command, event);
	core_lock();
	if (cm_ids_end(channel, command, event->base.call.ret, &event->base.id) && sink)
		sink->emit(verbs[command->verb].type, "", event, 0, NULL);
	if (command->verb == UCMA_DESTROY_ID || command->verb == UCMA_MIGRATE_ID)
		note_waiter(command, event->base.id.cm_id);
	core_unlock();
}

static NOINLINE ssize_t follow(int fd, const void *buffer, size_t size,
			       struct ucma_command *command)
{
	union cm_event event = { .join = {} };
	struct pending pending = {};
	int saved = errno;
	uint64_t start;
	ssize_t ret;

	/* A child that only tidies up does not get a tracer for that. */
	if (command->verb != UCMA_DESTROY_ID)
		attach();
	if (!only_asks(command) && command->verb != UCMA_CREATE_ID) {
		core_lock();
		cm_ids_begin(command, &event.base.id);
		core_unlock();
	}
	/* Not afterwards: readers take the event's time less the duration for the call's start. */
	if (device && device_wants(device) & WANT_CONTROL && !only_asks(command)) {
		event.base.call.tid = gettid();
		event.base.call.caller = callers_find(device_sink(device));
	}
	start = clock_now_ns();
	if (device && verbs[command->verb].function)
		pending =
			pending_begin(&(struct pending_facts){ verbs[command->verb].function,
							       device, .cm_id = event.base.id.cm_id,
							       .sleeps = only_asks(command) },
				      start);
	errno = saved;
	ret = ((__typeof__(&write))real_write)(fd, buffer, size);
	saved = errno;
	pending_end(pending);
	/* Programs poll a channel that has no event in their main loops. */
	if (only_asks(command) && ret != (ssize_t)size)
		return ret;
	event.base.call.duration_ns = clock_now_ns() - start;
	if (ret == (ssize_t)size)
		ucma_read_answer(buffer, command);
	else
		event.base.call.ret = ret < 0 ? saved : ENODATA;
	finish(fd, command, &event);
	errno = saved;
	return ret;
}

static ssize_t hooked_write(int fd, const void *buffer, size_t size)
{
	struct ucma_command command;

	if (ucma_read_command(buffer, size, &command))
		return follow(fd, buffer, size, &command);
	return ((__typeof__(&write))real_write)(fd, buffer, size);
}

/* Before the call, since another thread may then get a channel with the same descriptor. */
static int hooked_close(int fd)
{
	int saved = errno;
	const struct sink *sink = ready_sink();

	core_lock();
	cm_ids_close(fd, sink);
	core_unlock();
	errno = saved;
	return ((__typeof__(&close))real_close)(fd);
}

static struct pending begin_wait(const pthread_cond_t *cond, const pthread_mutex_t *mutex)
{
	struct waiter own = {};
	int acknowledged;

	core_lock();
	for (const struct waiter *waiter = waiters; waiter < waiters + WAITERS; waiter++)
		if (pthread_equal(waiter->thread, pthread_self()))
			own = *waiter;
	core_unlock();
	acknowledged = own.function ? library_cm_acknowledged(cond, mutex, own.handle) : -1;
	if (!device || acknowledged < 0 || (uint32_t)acknowledged >= own.events_reported)
		return (struct pending){};
	return pending_begin(
		&(struct pending_facts){ own.function, device, .cm_id = own.cm_id,
					 .unacked_cm_events =
						 (int32_t)own.events_reported - acknowledged },
		clock_now_ns());
}

static int hooked_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	int saved = errno, ret;
	struct pending pending = begin_wait(cond, mutex);

	errno = saved;
	ret = ((__typeof__(&pthread_cond_wait))real_cond_wait)(cond, mutex);
	pending_end(pending);
	return ret;
}

/* In a child of fork(), the list of libraries may be locked for ever. dlopen()'s lock is not. */
static bool may_search(void)
{
	bool may = lifecycle_generation == 1 || dlopen(LIBRARY_CM ".so.1", RTLD_LAZY | RTLD_NOLOAD);

	if (!may)
		dlerror();
	return may;
}

EXPORT void ibvt_core_hook_cm(void)
{
	const void *found = NULL;
	int saved = errno;

	if (!real_write && !hook_refused() && may_search())
		found = library_redirect(LIBRARY_CM, "write", hooked_write, &real_write);
	if (found) {
		library = found;
		library_redirect(LIBRARY_CM, "close", hooked_close, &real_close);
		library_redirect(LIBRARY_CM, "pthread_cond_wait", hooked_cond_wait,
				 &real_cond_wait);
		debug_say("hooked write() in librdmacm");
	}
	errno = saved;
}

static void *hooked_socket_alloc(void)
{
	ibvt_core_hook_cm();
	return ((__typeof__(&hooked_socket_alloc))real_socket_alloc)();
}

void cm_watch(void)
{
	library_redirect(LIBRARY_VERBS, "nl_socket_alloc", hooked_socket_alloc, &real_socket_alloc);
}

uint32_t cm_dump(const struct sink *sink, const void *session)
{
	/* The first dump is made while `device` is being opened, when there is no ID yet. */
	return device && device_sink(device) == sink ? cm_ids_dump(sink, session) : 0;
}
