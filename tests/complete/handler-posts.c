// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * handler-posts COUNT: sends messages without pause, while a timer's signal handler sends up to
 * COUNT bursts of its own on other QPs. Prints how many messages there were in all.
 */
#include <inttypes.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"

/* More than a batch holds. */
#define LONG_BURST 1400
#define MOST_MESSAGES 100000

static struct pair interrupting;
static volatile sig_atomic_t bursts;

static void on_timer(int signal)
{
	for (int left = bursts % 16 ? 1 : LONG_BURST; bursts && left; left--)
		/* NOLINTNEXTLINE(bugprone-signal-handler): nothing else uses this pair */
		pair_message(&interrupting);
	bursts -= !!bursts;
}

int main(int argc, char **argv)
{
	const struct pair_style style = { .size = 64, .run = mock_run };
	const struct itimerval often = { { .tv_usec = 100 }, { .tv_usec = 100 } };
	struct pair steady = {};
	struct rig rig;

	MUST(argc == 2);
	bursts = atoi(argv[1]);
	rig_open(&rig, NULL);
	pair_open(&steady, &rig, &style);
	pair_open(&interrupting, &rig, &style);
	MUST(signal(SIGALRM, on_timer) != SIG_ERR && !setitimer(ITIMER_REAL, &often, NULL));
	while (bursts && steady.messages < MOST_MESSAGES)
		pair_message(&steady);
	MUST(signal(SIGALRM, SIG_IGN) != SIG_ERR);
	printf("%" PRIu64 "\n", steady.messages + interrupting.messages);
	pair_close(&interrupting);
	pair_close(&steady);
	rig_close(&rig);
	return 0;
}
