// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Sends messages between pairs of QPs in one process, and prints how many. As mock-traffic it runs
 * over the mock kernel; as loop-traffic, on a real device.
 *
 *	-d DEVICE	default: the first
 *	-n COUNT	messages for each thread (100); with 0, until SIGTERM or SIGINT
 *	-s BYTES	of each message (64)
 *	-t THREADS	each with its own pair of QPs (1)
 *	-p MICROSECONDS	to pause after each message
 *	-r FILE		to create when every thread has sent a message
 *	-w		post by ibv_wr_*
 *	-x		use the extended poll, with no wc_flags
 *	-e STATUS	at the end, fail one send with this enum ibv_wc_status (mock only)
 *
 * A message is one post_recv, one post_send and two completions.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"

#define MAX_THREADS 64

static struct pair_style style = { .size = 64 };
static uint64_t count = 100;
static long threads = 1, pause_us, fail_status;
static const char *device, *ready_file;
static atomic_bool stopping;
static atomic_long started;

static void stop(int signal)
{
	stopping = true;
}

static void fail_a_send(struct pair *pair)
{
#ifdef MOCK
	mock_fail(pair->from, fail_status, 0x88);
	pair_post(pair);
	MUST(pair_poll(pair).status == fail_status);
#endif
}

static void *send_messages(void *argument)
{
	struct pair *pair = argument;

	while (!stopping && (!count || pair->messages < count)) {
		pair_message(pair);
		if (pair->messages == 1 && ++started == threads && ready_file)
			MUST(!close(creat(ready_file, 0644)));
		if (pause_us)
			usleep(pause_us);
	}
	if (fail_status)
		fail_a_send(pair);
	return NULL;
}

static void parse(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "d:n:s:t:p:r:wxe:")) != -1;) {
		long number = optarg ? strtol(optarg, NULL, 0) : 0;

		MUST(option != '?');
		device = option == 'd' ? optarg : device;
		ready_file = option == 'r' ? optarg : ready_file;
		count = option == 'n' ? (uint64_t)number : count;
		style.size = option == 's' ? number : style.size;
		threads = option == 't' ? number : threads;
		pause_us = option == 'p' ? number : pause_us;
		fail_status = option == 'e' ? number : fail_status;
		style.wr_api |= option == 'w';
		style.extended_poll |= option == 'x';
	}
	MUST(threads >= 1 && threads <= MAX_THREADS);
}

int main(int argc, char **argv)
{
	static struct pair pairs[MAX_THREADS];
	pthread_t workers[MAX_THREADS];
	uint64_t messages = 0;
	struct rig rig;

	parse(argc, argv);
#ifdef MOCK
	style.run = mock_run;
#endif
	if (!count) {
		signal(SIGTERM, stop);
		signal(SIGINT, stop);
	}
	rig_open(&rig, device);
	for (int i = 0; i < threads; i++)
		pair_open(&pairs[i], &rig, &style);
	for (int i = 1; i < threads; i++)
		MUST(!pthread_create(&workers[i], NULL, send_messages, &pairs[i]));
	send_messages(&pairs[0]);
	for (int i = 0; i < threads; i++) {
		MUST(!i || !pthread_join(workers[i], NULL));
		messages += pairs[i].messages;
		pair_close(&pairs[i]);
	}
	rig_close(&rig);
	printf("%" PRIu64 " messages\n", messages);
	return 0;
}
