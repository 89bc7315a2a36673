// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * job - a job of several ranks, in which one rank is at fault
 *
 *	JOB=hang RANKS=8 CULPRIT=5 job DEVICE GID_INDEX
 *
 * Settings come from the environment, which a trace does not hold. JOB is one of:
 *
 *	straggler	the culprit computes twice as long
 *	turns-slow	the same, from the fault's step on
 *	hang		it stops taking part
 *	stopped		it gets SIGSTOP, so the tracer's thread stops too
 *	killed, leaves	it gets SIGKILL, or exits with 0
 *	healthy		nothing happens
 *	checkpoint	all ranks pause together
 *	idle		all ranks but 0 pause, as the clients of an idle server do
 *	pauses		the culprit pauses once, as if it had been descheduled
 *	slow-start	it pauses before its first step
 *
 *	PATTERN		ring, tree, all-to-all, pipeline or server; see job_patterns.c
 *	WAIT		poll, or sleep on a completion channel
 *	SIGNAL_EVERY	one message in so many is signalled (1)
 *	REST_US		how long a rank sleeps after an empty poll (200)
 *	SRQ=1		messages are received through an SRQ
 *	RANKS (6), CULPRIT (1), STEPS (40), FAULT_STEP (half way), COMPUTE_MS (20), PAUSE_MS (3000)
 *
 * The first process only launches the ranks. It prints "fault" when the culprit comes to the
 * fault's step. Like a scheduler, it sends SIGTERM to those that still run:
 *
 *	LIMIT		so many seconds after the start (12)
 *	GRACE_MS	so long after the fault's step
 *	ABORT=1		as soon as one has failed, as mpirun does
 *	WRAPPER		a shell command that starts each rank, which is "$@"; RANK is set
 */
#include "job.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CARDS_SIZE (MAX_RANKS * sizeof(struct card))

struct card *cards;
int rank, ranks, culprit, steps;

int setting(const char *name, int otherwise)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : otherwise;
}

bool setting_is(const char *name, const char *value)
{
	const char *text = getenv(name);

	return text && !strcmp(text, value);
}

static void set_number(const char *name, int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", value);
	MUST(!setenv(name, text, 1));
}

void barrier(int stage)
{
	cards[rank].stage = stage;
	for (int i = 0; i < ranks; i++)
		while (cards[i].stage < stage)
			usleep(2000);
}

static bool at_fault(const char *job)
{
	return rank == culprit && setting_is("JOB", job);
}

static void take_pause(void)
{
	usleep(1000 * setting("PAUSE_MS", 3000));
}

static void commit_fault(void)
{
	cards[rank].reached_fault = true;
	if (setting_is("JOB", "checkpoint") || (setting_is("JOB", "idle") && rank) ||
	    at_fault("pauses"))
		take_pause();
	while (at_fault("hang"))
		pause();
	if (at_fault("killed"))
		raise(SIGKILL);
	if (at_fault("leaves"))
		exit(0);
	if (at_fault("stopped"))
		raise(SIGSTOP);
}

void compute(int step)
{
	int fault_step = setting("FAULT_STEP", steps / 2), us = 1000 * setting("COMPUTE_MS", 20);

	/* All ranks vary by a tenth. */
	usleep(us + random() % (us / 10 + 1));
	if (at_fault("straggler") || (step >= fault_step && at_fault("turns-slow")))
		usleep(us);
	if (!step && at_fault("slow-start"))
		take_pause();
	if (step == fault_step)
		commit_fault();
}

static int run_rank(const char *device, int gid_index)
{
	const struct pattern *pattern = chosen_pattern();

	links_open(device, gid_index, pattern);
	srandom(rank + 1);
	for (int step = 0; step < steps; step++)
		pattern->step(step);
	if (pattern->finish)
		pattern->finish();
	links_close();
	return 0;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static pid_t start_rank(int number, char **argv)
{
	const char *wrapper = getenv("WRAPPER");
	pid_t pid;

	set_number("RANK", number);
	pid = fork();
	MUST(pid >= 0);
	if (pid)
		return pid;
	if (wrapper)
		execlp("sh", "sh", "-c", wrapper, "sh", argv[0], argv[1], argv[2], NULL);
	else
		execvp(argv[0], argv);
	perror(argv[0]);
	_exit(2);
}

static void end_ranks(const pid_t *pids)
{
	for (int i = 0; i < ranks; i++) {
		if (!pids[i])
			continue;
		kill(pids[i], SIGTERM);
		kill(pids[i], SIGCONT);
	}
}

/* Returns how many ranks failed. */
static int supervise(pid_t *pids)
{
	int64_t deadline = now_ms() + 1000 * (int64_t)setting("LIMIT", 12);
	int left = ranks, failed = 0, status;
	bool fault_seen = false, ended = false;

	for (; left; usleep(10000)) {
		for (int i = 0; i < ranks; i++) {
			if (!pids[i] || waitpid(pids[i], &status, WNOHANG) != pids[i])
				continue;
			pids[i] = 0;
			left--;
			failed += status != 0;
		}
		if (!fault_seen && cards[culprit].reached_fault) {
			fault_seen = true;
			puts("fault");
			fflush(stdout);
			if (getenv("GRACE_MS"))
				deadline = now_ms() + setting("GRACE_MS", 0);
		}
		if (!ended && (now_ms() >= deadline || (failed && setting("ABORT", 0)))) {
			ended = true;
			end_ranks(pids);
		}
	}
	return failed;
}

static int launch(char **argv)
{
	pid_t pids[MAX_RANKS] = { 0 };
	int failed;

	set_number("WORLD_SIZE", ranks);
	for (int i = 0; i < ranks; i++)
		pids[i] = start_rank(i, argv);
	failed = supervise(pids);
	printf("%d of %d ranks failed\n", failed, ranks);
	return failed != 0;
}

int main(int argc, char **argv)
{
	int shared = setting("CARDS", -1);
	bool launcher = shared < 0;

	ranks = setting("RANKS", 6);
	culprit = setting("CULPRIT", 1);
	steps = setting("STEPS", 40);
	if (argc != 3 || ranks < 2 || ranks > MAX_RANKS || culprit < 0 || culprit >= ranks ||
	    !chosen_pattern()) {
		fprintf(stderr, "usage: [SETTING=VALUE...] %s DEVICE GID_INDEX\n", argv[0]);
		return 2;
	}
	if (launcher) {
		shared = memfd_create("cards", 0);
		MUST(shared >= 0 && !ftruncate(shared, CARDS_SIZE));
		set_number("CARDS", shared);
	}
	cards = mmap(NULL, CARDS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
	MUST(cards != MAP_FAILED);
	if (launcher)
		return launch(argv);
	rank = setting("RANK", 0);
	return run_rank(argv[1], (int)strtol(argv[2], NULL, 10));
}
