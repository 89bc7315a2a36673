// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * ibv_get_cq_event() sleeps in a read() of the channel, before it calls the provider. So
 * libibverbs' import of read() is redirected here. That is done also while nothing is recorded,
 * because a recording may begin when the thread already sleeps.
 *
 * A thread takes a slot for as long as it reads. It may never give the slot back: it can be
 * cancelled, or leave through a signal handler. So a slot counts only while its thread exists and
 * has used no CPU time since the look before.
 */
#include "trace/core/sleepers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

#include <rdma/ib_user_verbs.h>

#include "util/clock.h"
#include "util/macros.h"

#define SLOTS 256
#define TRIES 8
/* A shorter read may be on a channel that does not block. */
#define SHORTEST_SLEEP (20 * NS_PER_MS)
/* A thread that has used more than this since it was first seen in a read has left that read. */
#define AWAKE_CPU_NS (200 * NS_PER_US)

static struct slot {
	_Alignas(64) _Atomic(pthread_t) thread; /* 0 if the slot is free */
	_Atomic(uint64_t) since; /* 0 until the two below are set */
	_Atomic(clockid_t) cpu_clock;
	_Atomic(int) fd;
	/* The monitor's own: the latest read that it saw, and the thread's CPU time then. */
	uint64_t seen_since, seen_cpu_ns;
} slots[SLOTS];

static struct sleeper {
	int fd;
	uint64_t asleep_ns;
} sleepers[SLOTS];
static uint32_t sleeper_count;

static struct slot *take_slot(void)
{
	const pthread_t self = pthread_self();
	size_t home = (uint64_t)self * 0x9e3779b97f4a7c15ULL >> 32;

	for (size_t i = 0; i < TRIES; i++) {
		struct slot *slot = &slots[(home + i) % SLOTS];
		pthread_t holder = 0;

		if (atomic_compare_exchange_strong(&slot->thread, &holder, self) || holder == self)
			return slot;
	}
	return NULL;
}

ssize_t sleepers_read(int fd, void *buffer, size_t size)
{
	struct slot *slot = size == sizeof(struct ib_uverbs_comp_event_desc) ? take_slot() : NULL;
	clockid_t cpu_clock = 0;
	ssize_t ret;

	if (!slot)
		return read(fd, buffer, size);
	pthread_getcpuclockid(pthread_self(), &cpu_clock);
	atomic_store_explicit(&slot->cpu_clock, cpu_clock, memory_order_relaxed);
	atomic_store_explicit(&slot->fd, fd, memory_order_relaxed);
	/* Both releases pair with the loads in is_asleep(). */
	atomic_store_explicit(&slot->since, clock_now_ns(), memory_order_release);
	ret = read(fd, buffer, size);
	atomic_store_explicit(&slot->since, 0, memory_order_relaxed);
	atomic_store_explicit(&slot->thread, 0, memory_order_release);
	return ret;
}

/* A thread's CPU clock cannot be read once it has ended, nor in a child of fork(). */
static bool is_asleep(struct slot *slot, uint64_t since)
{
	struct timespec time;
	uint64_t cpu_ns;

	if (clock_gettime(slot->cpu_clock, &time))
		return false;
	cpu_ns = time.tv_sec * NS_PER_S + time.tv_nsec;
	if (slot->seen_since != since) {
		slot->seen_since = since;
		slot->seen_cpu_ns = cpu_ns;
	}
	return cpu_ns - slot->seen_cpu_ns < AWAKE_CPU_NS;
}

uint32_t sleepers_look(uint64_t now)
{
	sleeper_count = 0;
	for (struct slot *slot = slots; slot < slots + SLOTS; slot++) {
		uint64_t since = slot->since;
		int fd = slot->fd;

		if (since && now >= since + SHORTEST_SLEEP && is_asleep(slot, since) &&
		    slot->since == since)
			sleepers[sleeper_count++] = (struct sleeper){ fd, now - since };
	}
	return sleeper_count;
}

uint32_t sleepers_on(int fd, uint64_t *asleep_ns)
{
	uint32_t count = 0;

	*asleep_ns = 0;
	for (uint32_t i = 0; fd >= 0 && i < sleeper_count; i++) {
		if (sleepers[i].fd == fd) {
			*asleep_ns = MAX(*asleep_ns, sleepers[i].asleep_ns);
			count++;
		}
	}
	return count;
}
