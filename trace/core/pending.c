// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A call's event is written when it returns. So that one which never returns is seen too, each call
 * takes a slot in a table while it runs, recorded or not, and the monitor writes `call_pending` for
 * the slots that have been taken for long. It repeats that now and then, for a ring, and in each
 * state dump. A call that was announced so ends with `call_resumed`.
 *
 * A slot's `state` is the time at which its call began, and nearly every call just clears it again
 * by compare-and-swap. The monitor swaps it for HELD first. From then on the slot belongs to the
 * core's lock, which the call must take to end. While nobody records, no call is made to pay that.
 */
#include "trace/core/pending.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/core/callers.h"
#include "trace/core/lifecycle.h"
#include "util/clock.h"
#include "util/text.h"

#define SLOTS 512
/* A call that finds this many slots taken is not watched. */
#define PROBES 16
#define FIRST_REPORT_NS (100 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (10 * NS_PER_S)

enum {
	FREE,
	FILLING,
	HELD
};

static struct pending_slot {
	_Alignas(64) _Atomic(uint64_t) state;
	uint64_t start;
	_Atomic(uint32_t) tid;
	struct pending_facts facts;
	/* Once it is HELD. */
	uint32_t serial;
	unsigned int generation;
	uint64_t next_report;
	uint64_t caller;
	bool announced;
} slots[SLOTS];

/* The kernel makes a thread's CPU clock from its ID, so this needs no system call. */
static uint32_t own_tid(void)
{
	clockid_t clock;

	return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : (uint32_t)~clock >> 3;
}

/* A thread may be cancelled in a call, and a child of fork() inherits its parent's slots. */
static bool thread_is_gone(const struct pending_slot *slot)
{
	return syscall(SYS_tgkill, getpid(), slot->tid, 0) && errno == ESRCH;
}

static bool is_wanted(const struct pending_slot *slot)
{
	return device_wants(slot->facts.device) & WANT_CONTROL;
}

static void announce(struct pending_slot *slot, const void *session)
{
	const struct pending_facts *facts = &slot->facts;
	const struct tracked_device *device = facts->device;
	struct ev_call_pending event = {
		.waited_ns = clock_now_ns() - slot->start,
		.caller = slot->caller,
		.serial = slot->serial,
		.tid = slot->tid,
		.qp_num = facts->qp_num,
		.cq = facts->cq,
		.srq = facts->srq,
		.wq = facts->wq,
		.cm_id = facts->cm_id,
		.unacked_cq_events = facts->unacked_cq_events,
		.unacked_async_events = facts->unacked_async_events,
		.unacked_cm_events = facts->unacked_cm_events,
		.sleeps = facts->sleeps,
	};

	text_copy(event.function, sizeof(event.function), facts->function);
	device_sink(device)->emit(EV_CALL_PENDING, device->name, &event, 0, session);
	slot->announced = true;
}

static void release(struct pending_slot *slot)
{
	const struct tracked_device *device = slot->facts.device;
	struct ev_call_resumed event = { clock_now_ns() - slot->start, slot->serial, slot->tid };

	if (slot->announced && slot->generation == lifecycle_generation)
		device_sink(device)->emit(EV_CALL_RESUMED, device->name, &event, 0, NULL);
	slot->state = FREE;
}

/* Whether the slot is HELD now, which it becomes if its call began by `latest`. */
static bool hold(struct pending_slot *slot, uint64_t latest)
{
	static uint32_t serial;
	uint64_t state = slot->state;

	if (state <= HELD || state > latest ||
	    !atomic_compare_exchange_strong(&slot->state, &state, HELD))
		return state == HELD;
	slot->serial = ++serial;
	slot->generation = lifecycle_generation;
	slot->next_report = slot->caller = 0;
	slot->announced = false;
	return true;
}

static void free_if_abandoned(struct pending_slot *slot, uint64_t latest)
{
	uint64_t state = slot->state;

	if (state > HELD && state <= latest && thread_is_gone(slot))
		atomic_compare_exchange_strong(&slot->state, &state, FREE);
}

void pending_report(bool anyone_records)
{
	uint64_t now = clock_now_ns();

	for (struct pending_slot *slot = slots; slot < slots + SLOTS; slot++) {
		if (!anyone_records)
			free_if_abandoned(slot, now - FIRST_REPORT_NS);
		if (!hold(slot, anyone_records ? now - FIRST_REPORT_NS : 0))
			continue;
		if ((slot->announced || now >= slot->next_report) && thread_is_gone(slot)) {
			release(slot);
		} else if (now >= slot->next_report) {
			slot->next_report = now + MIN(now - slot->start, LONGEST_INTERVAL_NS);
			if (is_wanted(slot))
				announce(slot, NULL);
		}
	}
}

void pending_dump(const struct sink *sink, const void *session)
{
	uint64_t latest = clock_now_ns() - FIRST_REPORT_NS;

	for (struct pending_slot *slot = slots; slot < slots + SLOTS; slot++)
		if (hold(slot, latest) && device_sink(slot->facts.device) == sink &&
		    !thread_is_gone(slot))
			announce(slot, session);
}

/* This call is sure to wait, and the process may be killed before the monitor next looks. */
static COLD void announce_now(struct pending_slot *slot)
{
	int saved = errno;

	if (is_wanted(slot) && lifecycle_join_tracer()) {
		uint64_t caller = callers_find(device_sink(slot->facts.device));

		core_lock();
		hold(slot, UINT64_MAX);
		slot->caller = caller;
		announce(slot, NULL);
		core_unlock();
	}
	errno = saved;
}

struct pending pending_begin(const struct pending_facts *facts, uint64_t now)
{
	uint32_t tid = own_tid();

	for (uint32_t i = 0; i < PROBES && now > HELD; i++) {
		struct pending_slot *slot = &slots[(tid + i) % SLOTS];
		uint64_t state = FREE;

		if (!atomic_compare_exchange_strong(&slot->state, &state, FILLING))
			continue;
		slot->start = now;
		atomic_store_explicit(&slot->tid, tid, memory_order_relaxed);
		slot->facts = *facts;
		/* Pairs with the swap in hold(). */
		atomic_store_explicit(&slot->state, now, memory_order_release);
		if (facts->unacked_cq_events || facts->unacked_async_events ||
		    facts->unacked_cm_events)
			announce_now(slot);
		return (struct pending){ slot, now };
	}
	return (struct pending){};
}

static COLD void end_held(struct pending pending)
{
	int saved = errno;
	bool may_write = lifecycle_join_tracer();

	core_lock();
	if (pending.slot->state == HELD && pending.slot->start == pending.start) {
		if (!may_write)
			pending.slot->announced = false;
		release(pending.slot);
	}
	core_unlock();
	errno = saved;
}

void pending_end(struct pending pending)
{
	uint64_t state = pending.start;

	if (pending.slot && !atomic_compare_exchange_strong(&pending.slot->state, &state, FREE))
		end_held(pending);
}
