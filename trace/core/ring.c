// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An LTTng event for each request costs too much at millions of requests a second. So a thread
 * appends small packed records to a ring of its own, with no lock, and many records go to LTTng
 * together as one `batch` event.
 *
 * The packer counts the records written, and `tail` those sent. The owner sends its ring when it is
 * full, and before its control and fault events. The monitor sends whatever has waited for a few
 * milliseconds. Both send under the ring's lock. The owner blocks signals meanwhile, since a
 * handler that called exit() would leave the batch half written.
 *
 * A record can be decoded only after all those before it in the ring, and only the owner can start
 * the ring again. So a sender first sets `limit` to 0, which makes the owner do that before its
 * next record. It needs no lock for it, as no sender reads a ring that has nothing unsent.
 * If the owner was in the middle of a record, that one is left over. It is sent with the earlier
 * ones in front of it once more, and the batch's `skip` says how many those are.
 *
 * Records are stamped with the CPU's counter where that is reliable. Each batch has a reading of
 * both the counter and the clock from before and after its records, so the reader can convert the
 * stamps.
 *
 * Rings are never freed. A thread that ends leaves its rings to later threads.
 */
#include "trace/core/ring.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/core/interruptions.h"

/* How long another thread waits for a ring. Its owner may be stopped, or may be the caller. */
#define LOCK_WAIT_NS (100 * NS_PER_MS)

/* How long the owner spins while the monitor copies its ring, which is sooner done than a sleep. */
#define COPY_WAIT_NS (10 * NS_PER_US)

bool ring_uses_counter;
unsigned int ring_quick_wants = UINT_MAX;

/* Leads to a thread's rings, and has them emptied when it ends. */
static pthread_key_t ring_key;
static bool have_key;
static _Atomic(struct packed_ring *) rings;

static struct clock_pair read_clocks(void)
{
	uint64_t now;

	if (ring_uses_counter)
		return clock_pair_now();
	now = clock_now_ns();
	return (struct clock_pair){ now, now };
}

static bool ring_is_busy(const struct packed_ring *ring)
{
	return ring_ready_for(ring) == RING_BUSY;
}

static bool has_unsent(const struct packed_ring *ring)
{
	/* Pairs with the release in send_batch(): the sender has finished with the bytes. */
	return packer_count(packer_position(&ring->packer)) !=
	       atomic_load_explicit(&ring->tail, memory_order_acquire);
}

/* Under the ring's lock. */
static void send_batch(struct packed_ring *ring)
{
	uint32_t tail = ring->tail;
	struct clock_pair now;
	struct ev_batch batch;
	uint64_t position;

	/* Acquire: the owner has set `limit` for these records, and will not set it again. */
	if (packer_count(ring->packer.position) == tail)
		return;
	atomic_store_explicit(&ring->sending, true, memory_order_relaxed);
	atomic_store_explicit(&ring->copying, true, memory_order_relaxed);
	ring->limit = 0;
	position = ring->packer.position;
	now = read_clocks();
	batch = (struct ev_batch){
		.first = ring->next_number,
		.counter0 = ring->last_pair.counter,
		.clock0 = ring->last_pair.ns,
		.counter1 = now.counter,
		.clock1 = now.ns,
		.tid = ring->tid,
		.count = packer_count(position) - tail,
		.nesting = ring->nesting,
		.skip = tail - ring->start,
		.slots = ring->packer.used,
		.deltas = { ring->escaped, packed_escape(ring->escaped, ring->packer.bytes,
							 packer_size(position)) },
	};
	atomic_store_explicit(&ring->tail, packer_count(position), memory_order_release);
	atomic_store_explicit(&ring->copying, false, memory_order_release);
	device_sink(ring->device)->emit_batch(ring->device->name, &batch);
	ring->last_pair = now;
	ring->next_number += batch.count;
	ring->total += batch.count;
	atomic_store_explicit(&ring->sending, false, memory_order_release);
}

/* By the ring's own thread. */
static void send_own(struct packed_ring *ring)
{
	struct interruptions before;

	interruptions_hold(&before);
	pthread_mutex_lock(&ring->lock);
	send_batch(ring);
	pthread_mutex_unlock(&ring->lock);
	interruptions_restore(&before);
}

static void wait_for_copy(const struct packed_ring *ring)
{
	uint64_t deadline = ring->copying ? clock_now_ns() + COPY_WAIT_NS : 0;

	while (ring->copying && clock_now_ns() < deadline)
		;
}

/* By the ring's own thread, which has entered it. */
static void start_again(struct packed_ring *ring)
{
	wait_for_copy(ring);
	if (has_unsent(ring))
		send_own(ring);
	packer_reset(&ring->packer);
	atomic_store_explicit(&ring->start, packer_count(packer_position(&ring->packer)),
			      memory_order_relaxed);
	atomic_store_explicit(&ring->limit, PACKED_BATCH_BYTES, memory_order_relaxed);
}

/* A batch that the monitor is still sending is waited for, as it must precede what comes next. */
static void flush_own(struct packed_ring *ring)
{
	if (!ring_is_busy(ring) && (has_unsent(ring) || ring->sending))
		send_own(ring);
}

/* One that is busy may hold half a record, and is never used again. */
static void give_up(struct packed_ring *ring)
{
	ring->owner = 0;
	if (!ring_is_busy(ring))
		ring->ready_for = RING_FREE;
}

static void thread_ends(void *first)
{
	for (struct packed_ring *ring = first, *sibling; ring; ring = sibling) {
		sibling = ring->sibling;
		flush_own(ring);
		give_up(ring);
	}
}

void rings_init(void)
{
	ring_uses_counter = cpu_counter_reliable();
	ring_quick_wants = ring_uses_counter ? WANT_PACKED : UINT_MAX;
	have_key = !pthread_key_create(&ring_key, thread_ends);
	if (!have_key)
		ring_key = (pthread_key_t)-1;
}

void rings_forked(void)
{
	for (struct packed_ring *ring = rings; ring; ring = ring->next) {
		pthread_mutex_init(&ring->lock, NULL);
		ring->tail = packer_count(ring->packer.position);
		ring->limit = 0;
		ring->copying = ring->sending = false;
		ring->total = 0;
		give_up(ring);
	}
	if (have_key && pthread_getspecific(ring_key))
		pthread_setspecific(ring_key, NULL);
}

/* Takes no lock of the core's, which a dump can hold for long. */
static struct packed_ring *claim_ring(const struct tracked_device *device)
{
	struct packed_ring *ring;

	for (ring = rings; ring; ring = ring->next) {
		if (ring->device == device && ring_ready_for(ring) == RING_FREE &&
		    atomic_compare_exchange_strong(&ring->ready_for, &(uintptr_t){ RING_FREE },
						   ring_thread())) {
			ring->owner = ring_thread();
			return ring;
		}
	}
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (ring == MAP_FAILED)
		return NULL;
	pthread_mutex_init(&ring->lock, NULL);
	ring->device = device;
	ring->ready_for = ring->owner = ring_thread();
	ring->next = rings;
	while (!atomic_compare_exchange_weak(&rings, &ring->next, ring))
		;
	return ring;
}

/* This thread's least nested ring that is not busy. `count` is how many it has for the device. */
static struct packed_ring *find_ring(const struct tracked_device *device, unsigned int *count)
{
	struct packed_ring *found = NULL;

	*count = 0;
	/* The latest comes first. */
	for (struct packed_ring *ring = pthread_getspecific(ring_key); ring; ring = ring->sibling) {
		*count += ring->device == device;
		if (ring->device == device && !ring_is_busy(ring))
			found = ring;
	}
	return found;
}

static struct packed_ring *add_ring(const struct tracked_device *device, unsigned int nesting)
{
	struct packed_ring *ring = have_key && nesting <= UINT8_MAX ? claim_ring(device) : NULL;

	if (!ring)
		return NULL;
	pthread_mutex_lock(&ring->lock);
	ring->sibling = pthread_getspecific(ring_key);
	ring->tid = gettid();
	ring->nesting = nesting;
	ring->next_number = 0;
	ring->last_pair = read_clocks();
	pthread_mutex_unlock(&ring->lock);
	if (!pthread_setspecific(ring_key, ring))
		return ring;
	give_up(ring);
	return NULL;
}

/* Looks again with signals blocked: a signal handler may have added a ring meanwhile. */
static NOINLINE struct packed_ring *find_or_add_ring(const struct tracked_device *device)
{
	struct interruptions before;
	unsigned int count;
	struct packed_ring *ring;

	interruptions_hold(&before);
	ring = find_ring(device, &count);
	if (!ring)
		ring = add_ring(device, count);
	interruptions_restore(&before);
	return ring;
}

struct packed_ring *ring_make_room(const struct tracked_device *device)
{
	unsigned int count;
	int saved = errno;
	struct packed_ring *ring = find_ring(device, &count) ?: find_or_add_ring(device), *listed;

	if (ring)
		ring_enter(ring);
	else
		device_sink(device)->drop_record();
	if (ring && !ring_has_room(ring))
		start_again(ring);
	errno = saved;
	if (!ring || ring->nesting)
		return ring;
	/* If two threads hash to one cache slot, the later comes here for every record. */
	listed = *ring_cache_slot(device);
	if (!listed || !listed->owner)
		*ring_cache_slot(device) = ring;
	return ring;
}

void rings_flush_thread(void)
{
	for (struct packed_ring *ring = pthread_getspecific(ring_key); ring; ring = ring->sibling)
		flush_own(ring);
}

void rings_flush_all(void)
{
	for (struct packed_ring *ring = rings; ring; ring = ring->next) {
		struct timespec deadline;

		if (!has_unsent(ring) && !ring->sending)
			continue;
		clock_gettime(CLOCK_REALTIME, &deadline);
		deadline.tv_nsec += LOCK_WAIT_NS;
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

	for (struct packed_ring *ring = rings; ring; ring = ring->next)
		if (device_sink(ring->device) == sink)
			total += ring->total;
	return total;
}
