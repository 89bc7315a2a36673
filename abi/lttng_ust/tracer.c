// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * lttng-ust starts and ends in its ELF constructors and destructors, and both can harm a program.
 * Where the program has not brought lttng-ust itself, this file takes them over. The constructors
 * are run after dlopen() has returned. The destructors are never run: they take locks, wait for
 * every thread that is writing an event, and cancel threads, for which glibc must load a library.
 * The daemon does not need them, and collects a process's last events when its socket closes.
 *
 * Assumptions, and their checks. If a check fails, nothing is traced.
 *
 * - All of the start is in DT_INIT_ARRAY, and sets lttng_ust_loaded. take_over() checks that the
 *   variable is still clear, and tracer_start() that the constructors set it.
 * - Our constructor runs before lttng-ust's. take_over() checks that their stand-in was called.
 * - All of the end is in DT_FINI_ARRAY. take_over() checks that the array exists and was replaced.
 */
#include "abi/lttng_ust/tracer.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include <lttng/tracepoint.h>
#include <lttng/urcu/static/urcu-ust.h>
#include <lttng/ust-fork.h>
#include <lttng/ust-thread.h>

#include "abi/elf.h"
#include "abi/lttng_ust/libc_calls.h"
#include "abi/lttng_ust/library_list.h"
#include "abi/lttng_ust/readers.h"
#include "util/debug.h"

#define MAX_INIT_FINI 64
/* More than lttng-ust's thread-local data. */
#define THREAD_DATA_SIZE (16 << 10)

#define DIFFERS "liblttng-ust is not as expected: "

extern int lttng_ust_loaded __attribute__((weak));

typedef void (*constructor_fn)(int argc, char **argv, char **envp);

static struct elf_slot slots[MAX_INIT_FINI];
static void *constructors[MAX_INIT_FINI];
static int replaced; /* how many of those, from the first on */
static bool put_off; /* lttng-ust came with this library, and its constructors are still to run */
static bool started_before; /* this library was loaded */
static bool is_foreign, is_ours; /* neither, if it was started by some other library */
static const struct tracer_host *host;

static void note_put_off(void)
{
	put_off = true;
}

static bool has_started(void)
{
	return &lttng_ust_loaded && lttng_ust_loaded;
}

static void do_nothing(void)
{
}

static bool replace_all(const struct elf_slot *array, int count, void (*stand_in)(void))
{
	void *values[MAX_INIT_FINI];

	for (int i = 0; i < count; i++)
		values[i] = stand_in;
	return elf_write_all(array, values, count);
}

/*
 * lttng-ust's constructor starts threads and waits for them. Inside dlopen() it would hold the
 * dynamic linker's lock meanwhile, and the process would deadlock if any preloaded library
 * called dlsym() from socket(), mmap() or close(), as many do.
 *
 * This library is linked with -z initfirst, so this runs before lttng-ust's constructors and can
 * put them off until tracer_start(). If they have run long ago, nothing calls the stand-in.
 */
__attribute__((constructor)) static void put_off_constructors(void)
{
	int count = elf_find_init_fini(lttng_ust_before_fork, false, slots, MAX_INIT_FINI);

	started_before = has_started();
	for (int i = 0; i < count; i++)
		constructors[i] = *slots[i].address;
	replace_all(slots, count, note_put_off);
	for (int i = 0; i < count; i++)
		replaced += *slots[i].address != constructors[i];
}

/* Not dlopen(), which leads back here. */
static void *open_locally(const char *name, int flags)
{
	return dlmopen(LM_ID_BASE, name, flags & ~RTLD_GLOBAL);
}

/*
 * Whatever includes lttng/tracepoint.h has a constructor that adds a library to the program's
 * global scope, though it uses only the handle. That moves the scope's list to the heap, and every
 * lazy binding reads it, even in a child from which ibv_fork_init() has kept that page.
 */
__attribute__((constructor(101))) static void keep_out_of_global_scope(void)
{
	elf_redirect(open_locally, "dlopen", open_locally);
	elf_redirect(lttng_ust_tracepoint_module_register, "dlopen", open_locally);
	elf_redirect(lttng_ust_before_fork, "dlopen", open_locally);
}

static bool skip_destructors(void)
{
	struct elf_slot destructors[MAX_INIT_FINI];
	int count = elf_find_init_fini(lttng_ust_before_fork, true, destructors, MAX_INIT_FINI);

	return count && replace_all(destructors, count, do_nothing);
}

static void tracer_abandon(void)
{
	skip_destructors();
}

/* Now and not at exit, when a memory limit may forbid it. */
static bool take_over(const struct tracer_host *core)
{
	const char *missing;

	if (!skip_destructors()) {
		debug_stand_down(DIFFERS "its destructors cannot be replaced");
		return false;
	}
	if (!put_off || has_started()) {
		debug_stand_down(DIFFERS "its constructors cannot be put off");
		return false;
	}
	missing = libc_calls_redirect(lttng_ust_before_fork, core);
	if (missing)
		debug_stand_down(DIFFERS "its calls to %s cannot be redirected", missing);
	else
		library_list_put_off(lttng_ust_before_fork);
	return !missing;
}

static void run_constructors(void)
{
	elf_write_all(slots, constructors, replaced);
	for (int i = 0; put_off && i < replaced; i++)
		((constructor_fn)constructors[i])(0, (char *[]){ NULL }, environ);
	put_off = false;
}

/*
 * A signal handler may call exit() in the middle of an event. Destructors of the program's own
 * probes, which come after this, would wait for that event for ever.
 */
static void leave_event(void)
{
	if (readers_know_self() || is_foreign)
		readers_drop_self();
}

static bool tracer_start(const struct tracer_host *core, bool foreign)
{
	if (host)
		return true;
	is_foreign = foreign;
	is_ours = !foreign && !started_before;
	if (is_ours && !take_over(core))
		return false;
	run_constructors();
	if (!has_started()) {
		debug_stand_down(DIFFERS "its constructors have not started it");
		return false;
	}
	if (is_ours && !libc_calls_started_threads())
		return false;
	debug_say(is_ours ? "started lttng-ust" : "lttng-ust is in the process already");
	host = core;
	atexit(leave_event);
	return true;
}

/* glibc ends the process if it cannot allocate thread-local data. */
static bool tracer_join(void)
{
	if (!readers_know_self()) {
		void *volatile room = malloc(THREAD_DATA_SIZE);

		if (!room)
			return false;
		free(room);
		lttng_ust_urcu_register();
		lttng_ust_init_thread();
	}
	readers_add_self();
	return true;
}

static bool tracer_lock(void)
{
	sigset_t unused;

	/* The lock's holder may be waiting for this thread's event. */
	if (readers_include_self())
		return false;
	lttng_ust_before_fork(&unused);
	return true;
}

/* A child too only takes the locks off: it has no use for threads or sockets before it restarts. */
static void tracer_unlock(bool in_child)
{
	sigset_t all;

	sigfillset(&all);
	lttng_ust_after_fork_parent(&all);
	if (in_child)
		readers_forget_self();
}

static bool tracer_restart(void)
{
	sigset_t signals;

	lttng_ust_before_fork(&signals);
	lttng_ust_after_fork_child(&signals);
	return !is_ours || libc_calls_started_threads();
}

/* This library depends on lttng-ust, so it is finalised first. */
__attribute__((destructor)) static void tracer_exit(void)
{
	if (host)
		host->exiting();
	else if (put_off)
		skip_destructors();
}

const struct tracer_ops tracer_ops = {
	.start = tracer_start,
	.join = tracer_join,
	.has_joined = readers_know_self,
	.lock = tracer_lock,
	.unlock = tracer_unlock,
	.restart = tracer_restart,
	.abandon = tracer_abandon,
	.await_writers = readers_await_others,
};
