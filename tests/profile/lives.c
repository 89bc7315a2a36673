// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* profile-lives SCENE [DEVICE]: the ways in which a process can begin, change and end. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"
#include "tests/profile/scene.h"

#define NOBODY 65534

static const char *device;
/* A child may not free its parent's objects, so it opens a second rig and keeps the first. */
static struct rig rigs[2], *rig;
static struct pair pair;

static void open_pair(void)
{
	struct pair_style style = { .size = 64 };

#ifdef MOCK
	style.run = mock_run;
#endif
	rig = &rigs[rig != NULL];
	rig_open(rig, device);
	pair_open(&pair, rig, &style);
}

static void send_messages(int count)
{
	while (count--)
		pair_message(&pair);
}

static void open_and_send(int count)
{
	open_pair();
	send_messages(count);
}

static void expect_end(pid_t child, int expected)
{
	int status;

	MUST(waitpid(child, &status, 0) == child && status == expected);
}

/* 10 + 5 in the parent, and children with 20, 30 and 40. */
static void forks(void)
{
	pid_t child;

	open_and_send(10);
	if (!(child = rig_fork())) {
		open_and_send(20);
		exit(0);
	}
	expect_end(child, 0);
	if (!(child = rig_fork())) {
		open_and_send(30);
		_exit(0);
	}
	expect_end(child, 0);
	if (!(child = rig_fork())) {
		open_and_send(40);
		raise(SIGKILL);
	}
	expect_end(child, SIGKILL);
	if (!(child = rig_fork()))
		exit(0);
	expect_end(child, 0);
	send_messages(5);
}

static void hang_until_killed(void)
{
	open_and_send(2);
	usleep(200000);
	raise(SIGKILL);
}

static void before_exec(void)
{
	MUST(!ibv_fork_init());
	open_and_send(7);
	execl("/proc/self/exe", "profile-lives", "after-exec", device, NULL);
	MUST(false);
}

static void after_exec(void)
{
	open_and_send(11);
}

static void *send_three(void *unused)
{
	send_messages(3);
	return NULL;
}

static void many_threads(void)
{
	pthread_t thread;

	open_pair();
	for (int i = 0; i < 500; i++)
		MUST(!pthread_create(&thread, NULL, send_three, NULL) &&
		     !pthread_join(thread, NULL));
}

/* As a daemon does, before it has counted anything of its own. */
static void drop_privilege(void)
{
	pid_t child;

	open_pair();
	if (!(child = fork())) {
		MUST(!setresuid(NOBODY, NOBODY, NOBODY));
		send_messages(25);
		_exit(0);
	}
	expect_end(child, 0);
}

static void *query_for_ever(void *stop)
{
	struct ibv_device_attr attr;

	while (!atomic_load((atomic_bool *)stop))
		MUST(!ibv_query_device(rig->context, &attr));
	return NULL;
}

/* Each of 20 children sends one message, whatever the other thread was in the middle of. */
static void fork_while_busy(void)
{
	atomic_bool stop = false;
	pthread_t thread;
	pid_t child;

	open_pair();
	MUST(!pthread_create(&thread, NULL, query_for_ever, &stop));
	for (int i = 0; i < 20; i++) {
		if (!(child = fork())) {
			send_messages(1);
			_exit(0);
		}
		expect_end(child, 0);
	}
	stop = true;
	MUST(!pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "forks", forks },
		{ "hang", hang_until_killed },
		{ "exec", before_exec },
		{ "after-exec", after_exec },
		{ "many-threads", many_threads },
		{ "drop-privilege", drop_privilege },
		{ "fork-while-busy", fork_while_busy },
		{},
	};

	device = argc > 2 ? argv[2] : NULL;
	play_scene(scenes, argv[1]);
	return 0;
}
