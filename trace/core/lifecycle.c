// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * lttng-ust has threads, sockets and locks, and expects a program that cooperates with it. This
 * file keeps it from harming one that does not know it is there.
 *
 * Loading: lttng-ust is loaded with the first trace library, when a device is opened, and only if
 * the resource limits leave room (headroom.c). Just before that we open a descriptor of our own,
 * the canary. If it is ever gone, the program has closed all descriptors, and lttng-ust must no
 * longer use its own.
 *
 * fork(): lttng-ust's locks are held across it, so that the child gets a consistent copy. The child
 * then records nothing, starts no thread and does not touch the heap until it opens a device or
 * makes a verbs object, because most children only call exec(). At that point it restarts
 * lttng-ust. If another thread was in the middle of our work at the fork, the child is not traced.
 *
 * exit(): the last events are written, new ones are stopped, and threads that are still writing one
 * get a second to finish. lttng-ust's destructors are not run (abi/lttng_ust/tracer.c).
 */
#include "trace/core/lifecycle.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/threads.h"
#include "trace/core/headroom.h"
#include "trace/core/interruptions.h"
#include "trace/core/monitor.h"
#include "trace/core/recorder.h"
#include "trace/core/registry.h"
#include "trace/core/ring.h"
#include "trace/core/stack.h"
#include "util/clock.h"
#include "util/debug.h"
#include "util/descriptor.h"

/* Longer than the recorder and a stuck daemon together can hold up a set-up. */
#define SETUP_WAIT_MS 15000
/* Longer than fork() itself takes, even in a large process. */
#define FORK_WAIT_NS NS_PER_S
/*
 * How long exit() waits for threads that are in the middle of an event. One that was preempted
 * finishes soon, but one that a signal handler has interrupted may never finish.
 */
#define WRITER_WAIT_NS NS_PER_S
/* For a new thread to get a CPU. */
#define MONITOR_WAIT_NS NS_PER_S

_Atomic(unsigned int) lifecycle_generation = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool held; /* by a thread that is not only waiting for a fork() */
static _Atomic(pthread_t) holder;
static struct interruptions holder_allowed;

static atomic_bool setting_up;
static int setup_cancel_state;
/* The thread that waits for the monitor to join the tracer, or 0. */
static _Atomic(pthread_t) monitor_starter;
static _Atomic(uint32_t) monitor_joins; /* on which it sleeps */

static struct {
	_Atomic(const struct sink *) sink; /* any one, once lttng-ust is loaded */
	bool prepared;
	bool refused; /* lttng-ust is loaded, and could not be started */
	bool foreign; /* the program uses lttng-ust itself, and so sees to fork() itself */
	atomic_bool inherited; /* its threads and sockets are still the parent's */
	atomic_bool broken; /* fork() has left it, or the core, in a state that cannot be trusted */
	int canary; /* or -1 if it could not be opened */
	struct stat canary_status;
} tracer;

/*
 * The fork() in progress. Handlers that were registered before ours run in between, and may call
 * verbs, or wait for a thread that does. So the lock is not held meanwhile. Other threads keep off
 * it instead, those of the program for no longer than FORK_WAIT_NS.
 */
static struct {
	pthread_mutex_t lock;
	_Atomic(pthread_t) thread; /* or 0; set under the core's lock too */
	uint64_t began;
	pid_t parent;
	const struct sink *locked;
	sigset_t signals;
} forking = { PTHREAD_MUTEX_INITIALIZER };

static void after_fork_in_child(void);
static void lifecycle_exiting(void);

static bool is_forking(void)
{
	return pthread_equal(forking.thread, pthread_self());
}

void lifecycle_notice_child(void)
{
	if (unlikely(is_forking()) && getpid() != forking.parent)
		after_fork_in_child();
}

static void take_lock(uint64_t fork_wait_ns)
{
	struct interruptions before;

	interruptions_hold(&before);
	pthread_mutex_lock(&lock);
	while (unlikely(forking.thread) && !is_forking() &&
	       clock_now_ns() - forking.began < fork_wait_ns) {
		pthread_mutex_unlock(&lock);
		usleep(100);
		pthread_mutex_lock(&lock);
	}
	held = true;
	atomic_store_explicit(&holder, pthread_self(), memory_order_relaxed);
	holder_allowed = before;
}

void core_lock(void)
{
	lifecycle_notice_child();
	take_lock(FORK_WAIT_NS);
}

void core_lock_for_monitor(void)
{
	take_lock(UINT64_MAX);
}

bool core_lock_at_exit(void)
{
	for (int tries = 0; tries < 100 && !forking.thread; tries++) {
		if (!pthread_mutex_trylock(&lock)) {
			held = true;
			sigfillset(&holder_allowed.signals);
			holder_allowed.cancel_state = PTHREAD_CANCEL_DISABLE;
			return true;
		}
		usleep(200);
	}
	return false;
}

void core_unlock(void)
{
	const struct interruptions before = holder_allowed;

	held = false;
	atomic_store_explicit(&holder, 0, memory_order_relaxed);
	pthread_mutex_unlock(&lock);
	interruptions_restore(&before);
}

bool core_lock_is_mine(void)
{
	return pthread_equal(holder, pthread_self());
}

bool lifecycle_join_tracer(void)
{
	const struct sink *sink = tracer.sink;
	bool joined = !sink || tracer.inherited || sink->tracer->join();

	if (unlikely(monitor_starter) && !pthread_equal(monitor_starter, pthread_self())) {
		monitor_starter = 0;
		monitor_joins++;
		syscall(SYS_futex, &monitor_joins, FUTEX_WAKE_PRIVATE, 1);
	}
	return joined;
}

/*
 * Waits until the monitor has joined the tracer. Joining allocates memory, which the program might
 * otherwise use up first.
 */
static void start_monitor(void)
{
	const uint64_t deadline = clock_now_ns() + MONITOR_WAIT_NS;
	const uint32_t joins = monitor_joins;
	uint64_t now;

	monitor_starter = pthread_self();
	monitor_start();
	while (monitor_joins == joins && (now = clock_now_ns()) < deadline)
		syscall(SYS_futex, &monitor_joins, FUTEX_WAIT_PRIVATE, joins,
			&(struct timespec){ (time_t)((deadline - now) / NS_PER_S),
					    (long)((deadline - now) % NS_PER_S) });
}

static void open_canary(void)
{
	tracer.canary = descriptor_above_stdio(memfd_create("ibvtrace", MFD_CLOEXEC));
	if (tracer.canary >= 0)
		fstat(tracer.canary, &tracer.canary_status);
}

static bool lifecycle_descriptors_intact(void)
{
	static atomic_bool told;
	struct stat now;

	if (tracer.canary < 0 ||
	    (!fstat(tracer.canary, &now) && now.st_dev == tracer.canary_status.st_dev &&
	     now.st_ino == tracer.canary_status.st_ino))
		return true;
	if (!atomic_exchange(&told, true))
		debug_stand_down("the program has closed the tracer's descriptors");
	return false;
}

/* The tracer's locks come first, since it forks too while it holds them. */
static void before_fork(void)
{
	const struct sink *sink = tracer.sink;
	const struct sink *locked = sink && !tracer.foreign && !tracer.broken ? sink : NULL;
	sigset_t all, old;
	int saved = errno;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	if (locked && !(lifecycle_join_tracer() && locked->tracer->lock()))
		locked = NULL;
	pthread_mutex_lock(&forking.lock);
	take_lock(0);
	forking.began = clock_now_ns();
	forking.parent = getpid();
	forking.locked = locked;
	forking.signals = old;
	forking.thread = pthread_self();
	core_unlock();
	errno = saved;
}

static void end_fork(const struct sink *locked, bool in_child)
{
	sigset_t signals = forking.signals;

	forking.thread = 0;
	pthread_mutex_unlock(&forking.lock);
	if (locked)
		locked->tracer->unlock(in_child);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

static void after_fork_in_parent(void)
{
	int saved = errno;

	end_fork(forking.locked, false);
	errno = saved;
}

static void after_fork_in_child(void)
{
	const struct tracked_context *context;
	int saved = errno;
	bool lacks_pages;

	if (!is_forking())
		return;
	/*
	 * After ibv_fork_init(), a child does not inherit the pages of registered memory. If such a
	 * page also held lttng-ust's thread-local data, even unlocking lttng-ust would crash the
	 * child, so that child is not traced.
	 */
	lacks_pages = forking.locked && registry_lost_shared_page(&context);
	lifecycle_generation++;
	tracer.inherited = tracer.prepared;
	if (atomic_exchange(&setting_up, false) || held || lacks_pages ||
	    (!tracer.foreign && !forking.locked))
		tracer.broken = tracer.prepared;
	held = false;
	holder = 0;
	pthread_mutex_init(&lock, NULL);
	monitor_forked();
	rings_forked();
	end_fork(lacks_pages ? NULL : forking.locked, true);
	errno = saved;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static void restart_in_child(void *unused)
{
	if (!tracer.sink || tracer.broken) {
		debug_stand_down("this child of fork has inherited no tracer that it can use");
		return;
	}
	if (!lifecycle_descriptors_intact())
		return;
	recorder_announce();
	if (!tracer.foreign && !tracer.sink->tracer->restart()) {
		tracer.broken = true;
		return;
	}
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink)
			provider->sink->resume();
	tracer.inherited = false;
	debug_say("restarted the tracer in a child of fork");
	start_monitor();
}

bool lifecycle_begin_setup(void)
{
	int cancel_state;

	lifecycle_notice_child();
	/* This thread has the tracer's locks, and starting the tracer may fork. */
	if (is_forking()) {
		debug_say("the tracer cannot be set up in a fork handler");
		return false;
	}
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	/*
	 * Not a mutex: the thread that is setting up may wait for the dynamic linker's lock, which
	 * this one holds if it opens a device from a constructor.
	 */
	for (int waited = 0; atomic_exchange(&setting_up, true); waited++) {
		if (waited == SETUP_WAIT_MS) {
			debug_stand_down("another thread is stuck in setting up the tracer");
			pthread_setcancelstate(cancel_state, NULL);
			return false;
		}
		usleep(1000);
	}
	setup_cancel_state = cancel_state;
	if (!tracer.inherited || (stack_call(restart_in_child, NULL) && !tracer.inherited))
		return true;
	lifecycle_end_setup();
	return false;
}

void lifecycle_end_setup(void)
{
	int cancel_state = setup_cancel_state;

	setting_up = false;
	pthread_setcancelstate(cancel_state, NULL);
}

bool lifecycle_prepare_tracer(void)
{
	const char *limit;

	if (tracer.prepared)
		return lifecycle_descriptors_intact();
	/* Even if we then stand down, so that the recorder can report this process as untraced. */
	recorder_announce();
	limit = headroom_lacking();
	if (limit) {
		debug_stand_down("the process is too near to its limit on %s", limit);
		return false;
	}
	tracer.foreign = dlsym(RTLD_DEFAULT, "lttng_ust_before_fork");
	open_canary();
	threads_init();
	tracer.prepared = true;
	return true;
}

bool lifecycle_start_tracer(const struct sink *sink)
{
	static const struct tracer_host host = { lifecycle_exiting, lifecycle_descriptors_intact,
						 threads_start, headroom_for_buffer };

	if (!tracer.refused)
		tracer.refused = !sink->tracer->start(&host, tracer.foreign);
	return !tracer.refused;
}

void lifecycle_add_sink(struct provider *provider, const struct sink *sink)
{
	bool first = !tracer.sink;

	core_lock();
	if (first) {
		rings_init();
		tracer.sink = sink;
	}
	provider->sink = sink;
	core_unlock();
	if (first)
		start_monitor();
	else
		monitor_start();
}

void lifecycle_await_writers(void)
{
	static uint64_t deadline;

	if (!deadline)
		deadline = clock_now_ns() + WRITER_WAIT_NS;
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink)
			provider->sink->tracer->await_writers(deadline);
}

/*
 * An event that is begun and never finished blocks its buffer, which other processes may share. So
 * no thread may be writing one when the kernel ends it.
 */
static void stop_writers(void)
{
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink)
			provider->sink->pause();
	lifecycle_await_writers();
}

/* Takes no lock that another thread could keep: exit() may come at any moment. */
static void lifecycle_exiting(void)
{
	static atomic_bool done;
	struct interruptions before;
	int saved = errno;

	if (atomic_exchange(&done, true) || !tracer.sink)
		return;
	interruptions_hold(&before);
	if (!tracer.inherited) {
		monitor_exit();
		stop_writers();
	}
	/*
	 * If another library started lttng-ust, its destructor will run, cancel its threads and
	 * close its descriptors. That must not happen if those are the parent's, or if the program
	 * has reused the descriptors' numbers.
	 */
	if (!tracer.foreign && (tracer.inherited || !lifecycle_descriptors_intact()))
		tracer.sink->tracer->abandon();
	interruptions_restore(&before);
	errno = saved;
}
