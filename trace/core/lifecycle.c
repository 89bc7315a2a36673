// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/lifecycle.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/core/monitor.h"
#include "trace/core/recorder.h"
#include "trace/core/ring.h"

/* Longer than the recorder and a stuck daemon together can hold up a set-up. */
#define SETUP_WAIT_MS 15000

_Atomic(unsigned int) lifecycle_generation = 1;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* What the lock's holder had before. */
static sigset_t holder_signals;
static int holder_cancel_state;

static atomic_bool setting_up;
static int setup_cancel_state;

static struct {
	_Atomic(const struct sink *) sink; /* any one, once lttng-ust is loaded */
	bool prepared;
	bool foreign; /* the program uses lttng-ust itself, and so sees to fork() itself */
	atomic_bool inherited; /* its threads and sockets are still the parent's */
	bool broken; /* fork() came while another thread may have been loading it */
	const struct sink *locked_for_fork;
	sigset_t fork_signals;
	/*
	 * Opened just before lttng-ust opens its own. If it is gone, the program has closed
	 * descriptors that it did not open, and their numbers may now be its own files.
	 */
	int canary;
	struct stat canary_status;
} tracer;

static void take_lock(void)
{
	sigset_t all, old;
	int cancel_state;

	sigfillset(&all);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	pthread_mutex_lock(&lock);
	holder_signals = old;
	holder_cancel_state = cancel_state;
}

void core_lock(void)
{
	const struct sink *sink = tracer.sink;

	if (sink && !tracer.inherited)
		sink->tracer_join();
	take_lock();
}

void core_unlock(void)
{
	sigset_t old = holder_signals;
	int cancel_state = holder_cancel_state;

	pthread_mutex_unlock(&lock);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_setcancelstate(cancel_state, NULL);
}

static void open_canary(void)
{
	tracer.canary = memfd_create("ibvtrace", MFD_CLOEXEC);
	if (tracer.canary >= 0)
		fstat(tracer.canary, &tracer.canary_status);
}

bool lifecycle_descriptors_intact(void)
{
	struct stat now;

	return tracer.canary < 0 ||
	       (!fstat(tracer.canary, &now) && now.st_dev == tracer.canary_status.st_dev &&
		now.st_ino == tracer.canary_status.st_ino);
}

/* The tracer's locks come first, since its own thread forks while it holds them. */
static void before_fork(void)
{
	const struct sink *locked = tracer.sink && !tracer.foreign ? tracer.sink : NULL;
	sigset_t signals = {};
	int saved = errno;

	if (locked)
		locked->tracer_lock(&signals);
	take_lock();
	tracer.locked_for_fork = locked;
	tracer.fork_signals = signals;
	errno = saved;
}

static void after_fork(bool in_child)
{
	const struct sink *locked = tracer.locked_for_fork;
	sigset_t signals = tracer.fork_signals;
	int saved = errno;

	core_unlock();
	if (locked)
		locked->tracer_unlock(&signals, in_child);
	errno = saved;
}

static void after_fork_in_parent(void)
{
	after_fork(false);
}

static void after_fork_in_child(void)
{
	lifecycle_generation++;
	tracer.inherited = tracer.prepared;
	tracer.broken |= atomic_exchange(&setting_up, false) && tracer.prepared;
	tracer.broken |= tracer.prepared && !tracer.foreign && !tracer.locked_for_fork;
	monitor_forked();
	rings_forked();
	after_fork(true);
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static bool restart_in_child(void)
{
	if (!tracer.sink || tracer.broken || !lifecycle_descriptors_intact())
		return false;
	recorder_announce();
	if (!tracer.foreign)
		tracer.sink->tracer_restart();
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink)
			provider->sink->resume();
	tracer.inherited = false;
	monitor_start();
	return true;
}

bool lifecycle_begin_setup(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	/*
	 * Not a mutex: the thread that is setting up may wait for the dynamic linker's lock, which
	 * this one holds if it opens a device from a constructor.
	 */
	for (int waited = 0; atomic_exchange(&setting_up, true); waited++) {
		if (waited == SETUP_WAIT_MS) {
			pthread_setcancelstate(cancel_state, NULL);
			return false;
		}
		usleep(1000);
	}
	setup_cancel_state = cancel_state;
	if (!tracer.inherited || restart_in_child())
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
	if (tracer.prepared)
		return lifecycle_descriptors_intact();
	tracer.foreign = dlsym(RTLD_DEFAULT, "lttng_ust_before_fork");
	open_canary();
	tracer.prepared = true;
	recorder_announce();
	return true;
}

void lifecycle_add_sink(struct provider *provider, const struct sink *sink)
{
	core_lock();
	if (!tracer.sink) {
		rings_init();
		tracer.sink = sink;
	}
	provider->sink = sink;
	core_unlock();
	monitor_start();
}

/* Takes no lock that another thread could keep: exit() may come at any moment. */
void lifecycle_exiting(void)
{
	static atomic_bool done;
	int saved = errno;

	if (atomic_exchange(&done, true) || !tracer.sink)
		return;
	if (!tracer.inherited)
		monitor_exit();
	/*
	 * lttng-ust's destructor cancels its threads and closes its descriptors. In these two
	 * cases they are not its own, and stdio has yet to be flushed. Its daemon copes with a
	 * process that just ends.
	 */
	if (!tracer.foreign && (tracer.inherited || !lifecycle_descriptors_intact()))
		tracer.sink->tracer_abandon();
	errno = saved;
}
