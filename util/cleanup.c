// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/cleanup.h"

#include <unistd.h>

#include "util/tree.h"

static const int ending_signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };

static struct cleanup *listed;
static pid_t owner; /* a child of fork() inherits the list, but not the duty */
static unsigned int holds;
static sigset_t mask_before;

static sigset_t ending_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaddset(&set, ending_signals[i]);
	return set;
}

static void clean_up_and_die(int number)
{
	for (struct cleanup *cleanup = listed; cleanup && getpid() == owner;
	     cleanup = cleanup->next) {
		if (cleanup->child)
			subprocess_stop(cleanup->child, SIGKILL);
		if (cleanup->path && *cleanup->path)
			tree_remove(cleanup->path);
	}
	signal(number, SIG_DFL);
	raise(number);
}

void cleanup_on_signals(void)
{
	const struct sigaction cleaning = { .sa_handler = clean_up_and_die,
					    .sa_mask = ending_set() };
	struct sigaction old;

	owner = getpid();
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		if (!sigaction(ending_signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(ending_signals[i], &cleaning, NULL);
}

void cleanup_hold(void)
{
	sigset_t ending = ending_set();

	if (!holds++)
		sigprocmask(SIG_BLOCK, &ending, &mask_before);
}

void cleanup_release(void)
{
	if (!--holds)
		sigprocmask(SIG_SETMASK, &mask_before, NULL);
}

void cleanup_add(struct cleanup *cleanup)
{
	cleanup_hold();
	cleanup->next = listed;
	listed = cleanup;
	cleanup_release();
}

void cleanup_forget(struct cleanup *cleanup)
{
	struct cleanup **link = &listed;

	while (*link && *link != cleanup)
		link = &(*link)->next;
	if (*link)
		*link = cleanup->next;
}
