// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* How long another thread waits for a ring. Its owner may be stopped, or may be the caller. */
#define PATIENCE_NS (100 * NS_PER_MS)

bool ring_uses_counter;

/* Leads to a thread's rings, and has them emptied when it ends. */
static pthread_key_t ring_key;
static bool have_key;
static _Atomic(struct ring *) rings;

static struct clock_pair read_clocks(void)
{
	uint64_t now;

	if (ring_uses_counter)
		return clock_pair_now();
	now = clock_now_ns();
	return (struct clock_pair){ now, now };
}

/* Under the ring's lock. */
static void send_batch(struct ring *ring)
{
	uint32_t head = atomic_load_explicit(&ring->head, memory_order_acquire), tail = ring->tail;
	struct clock_pair now;
	struct ev_batch batch;

	if (head <= tail)
		return;
	now = read_clocks();
	batch = (struct ev_batch){
		.first = ring->next_number,
		.counter0 = ring->last_pair.counter,
		.clock0 = ring->last_pair.ns,
		.counter1 = now.counter,
		.clock1 = now.ns,
		.tid = ring->tid,
		.count = head - tail,
		.records = { &ring->records[tail], (head - tail) * sizeof(*ring->records) },
	};
	device_sink(ring->device)->emit(EV_BATCH, ring->device->name, &batch, 0, NULL);
	ring->last_pair = now;
	ring->next_number += batch.count;
	ring->total += batch.count;
	atomic_store_explicit(&ring->tail, head, memory_order_relaxed);
}

/* By the ring's own thread, which alone may start it again from the beginning. */
static void empty_ring(struct ring *ring)
{
	int cancel_state;

	if (ring->sending || !ring_head(ring))
		return;
	ring->sending = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&ring->lock);
	send_batch(ring);
	atomic_store_explicit(&ring->head, 0, memory_order_relaxed);
	atomic_store_explicit(&ring->tail, 0, memory_order_relaxed);
	pthread_mutex_unlock(&ring->lock);
	pthread_setcancelstate(cancel_state, NULL);
	ring->sending = false;
}

static void thread_ends(void *first)
{
	for (struct ring *ring = first, *sibling; ring; ring = sibling) {
		sibling = ring->sibling;
		empty_ring(ring);
		ring->owner = 0;
	}
}

void rings_init(void)
{
	ring_uses_counter = cpu_counter_reliable();
	have_key = !pthread_key_create(&ring_key, thread_ends);
	if (!have_key)
		ring_key = (pthread_key_t)-1;
}

void rings_forked(void)
{
	for (struct ring *ring = rings; ring; ring = ring->next) {
		pthread_mutex_init(&ring->lock, NULL);
		ring->sending = false;
		ring->head = 0;
		ring->tail = 0;
		ring->total = 0;
		ring->owner = 0;
	}
	if (have_key && pthread_getspecific(ring_key))
		pthread_setspecific(ring_key, NULL);
}

/* Takes no lock of the core's, which a dump can hold for long. */
static struct ring *claim_ring(const struct device *device)
{
	struct ring *ring;

	for (ring = rings; ring; ring = ring->next)
		if (ring->device == device &&
		    atomic_compare_exchange_strong(&ring->owner, &(uintptr_t){ 0 }, ring_thread()))
			return ring;
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (ring == MAP_FAILED)
		return NULL;
	pthread_mutex_init(&ring->lock, NULL);
	ring->device = device;
	ring->owner = ring_thread();
	ring->next = rings;
	while (!atomic_compare_exchange_weak(&rings, &ring->next, ring))
		;
	return ring;
}

static struct ring *add_ring(const struct device *device, struct ring *first)
{
	struct ring *ring = have_key ? claim_ring(device) : NULL;

	if (!ring)
		return NULL;
	pthread_mutex_lock(&ring->lock);
	ring->sibling = first;
	ring->tid = gettid();
	ring->next_number = 0;
	ring->last_pair = read_clocks();
	pthread_mutex_unlock(&ring->lock);
	if (!pthread_setspecific(ring_key, ring))
		return ring;
	ring->owner = 0;
	return NULL;
}

struct ring *ring_make_room(const struct device *device)
{
	struct ring *first = pthread_getspecific(ring_key), *ring = first, *listed;
	int saved = errno;

	while (ring && ring->device != device)
		ring = ring->sibling;
	if (!ring)
		ring = add_ring(device, first);
	else if (ring_head(ring) > PACKED_BATCH_RECORDS - 2)
		empty_ring(ring);
	errno = saved;
	if (!ring || ring_head(ring) > PACKED_BATCH_RECORDS - 2)
		return NULL;
	/* Of two threads with one hash, the later goes this longer way for every record. */
	listed = *ring_short_cut(device);
	if (!listed || !listed->owner)
		*ring_short_cut(device) = ring;
	return ring;
}

void rings_flush_thread(void)
{
	for (struct ring *ring = pthread_getspecific(ring_key); ring; ring = ring->sibling)
		empty_ring(ring);
}

void rings_flush_all(void)
{
	for (struct ring *ring = rings; ring; ring = ring->next) {
		struct timespec deadline;

		if (ring_head(ring) == atomic_load_explicit(&ring->tail, memory_order_relaxed))
			continue;
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_nsec += PATIENCE_NS;
		deadline.tv_sec += deadline.tv_nsec / NS_PER_S;
		deadline.tv_nsec %= NS_PER_S;
		if (!pthread_mutex_timedlock(&ring->lock, &deadline)) {
			send_batch(ring);
			pthread_mutex_unlock(&ring->lock);
		}
	}
}

uint64_t rings_count_records(const struct sink *sink)
{
	uint64_t total = 0;

	for (struct ring *ring = rings; ring; ring = ring->next)
		if (device_sink(ring->device) == sink)
			total += ring->total;
	return total;
}
