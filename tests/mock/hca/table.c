// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The adapter's table of objects, its way to memory, and each process's thread. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/mock/hca/hca.h"

#define SHORTEST_SLEEP_US 20
#define LONGEST_SLEEP_US 2000

static struct table {
	bool ready;
	pthread_mutex_t lock;
	uint32_t made;
	struct hca_object objects[MAX_OBJECTS];
} * table;

/* Of this process. A forked child starts anew. */
static pid_t own_pid;
static uint64_t own_token;
static struct hca_object **own_queues;
static size_t own_queue_count;

const char *hca_folder(void)
{
	const char *folder = getenv("MOCK_ADAPTER");

	return folder && *folder ? folder : NULL;
}

static void map_table(void)
{
	pthread_mutexattr_t attributes;
	char path[PATH_MAX];
	int fd;

	hca_read_fault();
	snprintf(path, sizeof(path), "%s/table", hca_folder());
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || flock(fd, LOCK_EX) || ftruncate(fd, sizeof(*table)))
		err(1, "MOCK_ADAPTER: %s", path);
	table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	own_queues = calloc(MAX_OBJECTS, sizeof(*own_queues));
	if (table == MAP_FAILED || !own_queues)
		err(1, "MOCK_ADAPTER: %s", path);
	if (!table->ready) {
		pthread_mutexattr_init(&attributes);
		pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
		pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
		pthread_mutex_init(&table->lock, &attributes);
		table->ready = true;
	}
	flock(fd, LOCK_UN);
	close(fd);
}

void hca_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, map_table);
	if (pthread_mutex_lock(&table->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&table->lock);
}

void hca_unlock(void)
{
	pthread_mutex_unlock(&table->lock);
}

static bool serve_queues(void)
{
	bool worked = false;

	hca_lock();
	for (size_t i = 0; i < own_queue_count; i++) {
		struct hca_object *queue = own_queues[i];

		if (queue->kind == HCA_QP) {
			worked |= hca_run_sends(queue);
			hca_flush_receives(queue);
		}
		hca_tell_events(queue);
	}
	hca_unlock();
	return worked;
}

/* It sleeps even after work, as the lock is not fair to those who wait for it. */
static void *serve(void *unused)
{
	unsigned int sleep_us = SHORTEST_SLEEP_US;

	prctl(PR_SET_NAME, "mock-adapter");
	for (;;) {
		sleep_us = serve_queues() ? SHORTEST_SLEEP_US :
					    MIN(sleep_us + sleep_us / 2, LONGEST_SLEEP_US);
		usleep(sleep_us);
	}
	return NULL;
}

static void join_adapter(void)
{
	sigset_t all, before;
	pthread_t thread;

	own_pid = getpid();
	own_queue_count = 0;
	if (getrandom(&own_token, sizeof(own_token), 0) < 0)
		err(1, "getrandom");
	/* Where Yama is on, only this lets the threads of other processes reach our memory. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, serve, NULL))
		errx(1, "MOCK_ADAPTER: cannot start a thread");
	pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A program may exit on seeing a CQE, before the thread has written the counts that include it. */
__attribute__((destructor)) static void wait_for_counts(void)
{
	if (own_pid != getpid())
		return;
	hca_lock();
	hca_unlock();
}

/* Numbers are not used twice, so that each QP keeps its file of counts. */
struct hca_object *hca_create(enum hca_kind kind)
{
	struct hca_object *object;

	if (own_pid != getpid())
		join_adapter();
	if (table->made == MAX_OBJECTS)
		errx(1, "MOCK_ADAPTER: %d objects have been made; use a new folder", MAX_OBJECTS);
	object = &table->objects[table->made];
	object->kind = kind;
	object->number = FIRST_HANDLE + table->made++;
	object->pid = own_pid;
	object->token = own_token;
	object->token_address = (uintptr_t)&own_token;
	object->async_fd = object->channel_fd = -1;
	if (kind == HCA_QP || kind == HCA_CQ)
		own_queues[own_queue_count++] = object;
	return object;
}

static struct hca_object *object_at(uint32_t number)
{
	return number - FIRST_HANDLE < table->made ? &table->objects[number - FIRST_HANDLE] : NULL;
}

struct hca_object *hca_find(enum hca_kind kind, uint32_t number)
{
	struct hca_object *object = object_at(number);

	return object && object->kind == kind ? object : NULL;
}

struct hca_object *hca_find_own(uint32_t number)
{
	struct hca_object *object = object_at(number);

	return object && object->kind != HCA_FREE && object->token == own_token ? object : NULL;
}

void hca_destroy(struct hca_object *object)
{
	if (object->kind == HCA_QP) {
		while (hca_run_sends(object))
			;
		hca_write_counts(object);
	}
	for (size_t i = 0; i < own_queue_count; i++)
		if (own_queues[i] == object)
			own_queues[i] = own_queues[--own_queue_count];
	object->kind = HCA_FREE;
}

bool hca_owner_lives(const struct hca_object *object)
{
	uint64_t token;

	return object->token == own_token ||
	       (dma_read(object, object->token_address, &token, sizeof(token)) &&
		token == object->token);
}

bool dma_read(const struct hca_object *owner, uint64_t address, void *data, size_t size)
{
	const struct iovec here = { data, size }, there = { (void *)address, size };

	return process_vm_readv(owner->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

bool dma_write(const struct hca_object *owner, uint64_t address, const void *data, size_t size)
{
	const struct iovec here = { (void *)data, size }, there = { (void *)address, size };

	return process_vm_writev(owner->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

/* The kernel may copy byte by byte, so a word is believed once it has read the same twice. */
uint32_t dma_read_be32(const struct hca_object *owner, uint64_t address, uint32_t otherwise)
{
	__be32 word = htobe32(otherwise), before;

	do {
		before = word;
		if (!dma_read(owner, address, &word, sizeof(word)))
			return otherwise;
	} while (word != before);
	return be32toh(word);
}
