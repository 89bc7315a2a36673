// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The engine's life. */
#include "providers/shm/engine.h"

#include <signal.h>
#include <stdlib.h>

#define FIRST_MULTICAST_LID 0xc000

static pthread_mutex_t life_lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * The child has no thread, no lock on the port and none of its mappings. Its copy of the engine
 * may be half-changed, so it is locked for good; opening the device gives the child its own.
 */
static void disown_in_child(void)
{
	struct engine *current = shm_root.engine;

	pthread_mutex_init(&life_lock, NULL);
	if (!current)
		return;
	current->inherited = true;
	lock_try(&current->lock);
	store_relaxed(&current->active_count, 0);
	close(current->port.fd);
	close(current->port.folder);
	shm_root.engine = NULL;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, disown_in_child);
}

int start_signal_free_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, old;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	ret = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return ret;
}

static void engine_free(struct engine *engine)
{
	links_free(engine);
	port_close(&engine->port);
	free(engine->mrs);
	free(engine);
}

uint16_t engine_chosen_lid(void)
{
	const char *text = getenv("IBVTRACE_SHM_LID");
	unsigned long lid;
	char *end;

	if (!text || !*text)
		return SHM_PORT_LID;
	lid = strtoul(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return *end || lid >= FIRST_MULTICAST_LID ? 0 : lid;
}

static struct engine *engine_start(void)
{
	const char *cma = getenv("IBVTRACE_SHM_CMA");
	struct engine *engine = calloc(1, sizeof(*engine));
	uint16_t lid = engine_chosen_lid();
	int ret;

	if (!engine)
		return NULL;
	ret = lid ? port_join(&engine->port, lid) : EINVAL;
	if (ret) {
		free(engine);
		errno = ret;
		return NULL;
	}
	engine->may_pull = !cma || strcmp(cma, "0") != 0;
	engine->next_timer = UINT64_MAX;
	/* So that two processes do not have the same keys by chance, which would hide a mix-up. */
	engine->mr_turn = engine->port.id.incarnation * 37;
	links_scan(engine);
	ret = start_signal_free_thread(&engine->thread, engine_run, engine);
	if (ret) {
		engine_free(engine);
		errno = ret;
		return NULL;
	}
	return engine;
}

static void engine_stop(struct engine *engine)
{
	engine_lock(engine);
	engine->stopping = true;
	node_wake(engine->port.self);
	engine_unlock(engine);
	pthread_join(engine->thread, NULL);
	port_resign(&engine->port);
	links_scan(engine);
	engine_free(engine);
}

struct engine *engine_get(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct engine *engine;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&life_lock);
	if (!shm_root.engine)
		shm_root.engine = engine_start();
	engine = shm_root.engine;
	if (engine)
		engine->users++;
	pthread_mutex_unlock(&life_lock);
	return engine;
}

void engine_put(struct engine *engine)
{
	pthread_mutex_lock(&life_lock);
	if (!--engine->users) {
		shm_root.engine = NULL;
		engine_stop(engine);
	}
	pthread_mutex_unlock(&life_lock);
}

bool engine_enter(struct engine *engine)
{
	if (!engine_lock(engine))
		return false;
	engine_catch_up(engine);
	return true;
}
