// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * cm-hazards SCENARIO: awkward uses of rdma_cm, which must go the same way with the tracer. It
 * opens librdmacm with dlopen(), and so late that no constructor of the tracer's can have seen it.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rdma/rdma_cma.h>

#define CM(name) ((__typeof__(&rdma_##name))dlsym(library, "rdma_" #name))

static void *library;
static struct rdma_event_channel *channel;

static void open_channel(void)
{
	library = dlopen("librdmacm.so.1", RTLD_NOW);
	channel = library ? CM(create_event_channel)() : NULL;
	if (!channel)
		err(1, "rdma_create_event_channel");
}

/* Returns the ID once its event, which is left in `*event`, has been read. */
static struct rdma_cm_id *resolve(int port, struct rdma_cm_event **event)
{
	struct sockaddr_in to = { AF_INET, htons(port) };
	struct rdma_cm_id *id;

	inet_pton(AF_INET, getenv("RXE_IP") ?: "127.0.0.1", &to.sin_addr);
	if (CM(create_id)(channel, &id, NULL, RDMA_PS_TCP) ||
	    CM(resolve_addr)(id, NULL, (struct sockaddr *)&to, 2000) ||
	    CM(get_cm_event)(channel, event))
		err(1, "resolving");
	return id;
}

static void resolve_and_destroy(int port)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id = resolve(port, &event);

	CM(ack_cm_event)(event);
	errno = EDOM;
	printf("%d", CM(destroy_id)(id));
	printf(" %d\n", errno);
}

static void *await_event(void *unused)
{
	struct rdma_cm_event *event;

	if (CM(get_cm_event)(channel, &event))
		puts(strerror(errno));
	return NULL;
}

static void ignore(int signal)
{
}

/* A sleep is interrupted, refused, cancelled, and at last cut off by exit(). */
static void sleeps(void)
{
	pthread_t thread;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	ualarm(20000, 20000);
	await_event(NULL);
	ualarm(0, 0);
	fcntl(channel->fd, F_SETFL, O_NONBLOCK);
	await_event(NULL);
	fcntl(channel->fd, F_SETFL, 0);
	pthread_create(&thread, NULL, await_event, NULL);
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	resolve_and_destroy(1);
	pthread_create(&thread, NULL, await_event, NULL);
}

static void forks(void)
{
	int status;

	if (!fork()) {
		channel = CM(create_event_channel)();
		resolve_and_destroy(2);
		exit(0);
	}
	wait(&status);
	resolve_and_destroy(1 + status);
}

/* The IDs with the ports 5 and 6 are left to their channel's end, but 6 has moved to another. */
static void abandons(void)
{
	struct rdma_event_channel *other = CM(create_event_channel)();
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	resolve(5, &event);
	CM(ack_cm_event)(event);
	id = resolve(6, &event);
	CM(ack_cm_event)(event);
	printf("%d", CM(migrate_id)(id, other));
	errno = EDOM;
	CM(destroy_event_channel)(channel);
	printf(" %d\n", errno);
}

static void *destroy(void *id)
{
	return CM(destroy_id)(id) ? id : NULL;
}

/* Another thread acknowledges the event once standard input ends. */
static void waits(void)
{
	struct rdma_cm_event *event;
	pthread_t thread;

	pthread_create(&thread, NULL, destroy, resolve(1, &event));
	while (getchar() != EOF)
		;
	CM(ack_cm_event)(event);
	pthread_join(thread, NULL);
}

/* Rejects the first request to port 7004. */
static void refuses(void)
{
	struct sockaddr_in any = { AF_INET, htons(7004) };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (CM(create_id)(channel, &id, NULL, RDMA_PS_TCP) ||
	    CM(bind_addr)(id, (struct sockaddr *)&any) || CM(listen)(id, 1) ||
	    CM(get_cm_event)(channel, &event) || CM(reject)(event->id, NULL, 0))
		err(1, "refusing");
}

int main(int argc, char **argv)
{
	const char *scenario = argc == 2 ? argv[1] : "";

	if (!strcmp(scenario, "few-descriptors"))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 16, 16 });
	if (!strcmp(scenario, "verbs-first"))
		((__typeof__(&ibv_get_device_list))dlsym(dlopen("libibverbs.so.1", RTLD_NOW),
							 "ibv_get_device_list"))(NULL);
	open_channel();
	if (!strcmp(scenario, "sleeps"))
		sleeps();
	else if (!strcmp(scenario, "forks"))
		forks();
	else if (!strcmp(scenario, "abandons"))
		abandons();
	else if (!strcmp(scenario, "waits"))
		waits();
	else if (!strcmp(scenario, "refuses"))
		refuses();
	else
		resolve_and_destroy(1);
	return 0;
}
