/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The providers and devices that the process has opened, and their trace libraries. */
#pragma once

#include <stdatomic.h>

#include <infiniband/verbs.h>

#include "trace/core/sink.h"

/* Both kinds are made under the core's lock and never freed. */

struct provider {
	_Atomic(struct provider *) next;
	const void *base; /* where its fast-path library is loaded */
	char name[48];
	/* Its own calls make CQs and QPs, all of which have room for the extended structs. */
	bool has_direct_verbs;
	bool tried; /* to load its trace library */
	_Atomic(const struct sink *) sink;
	unsigned int wants; /* under the lock */
};

#define DEVICE_RING_BITS 8

struct tracked_device {
	_Atomic(unsigned int) wants; /* its provider's; 0 whenever that has no sink */
	struct provider *provider;
	struct tracked_device *next;
	char name[IBV_SYSFS_NAME_MAX];
	/* A cache of each thread's ring, by a hash of the thread. */
	_Atomic(struct packed_ring *) rings[];
};

/* Lists that only grow at the end, so that providers can be walked without the lock. */
extern _Atomic(struct provider *) providers;
extern struct tracked_device *devices;

/* Notes the folder of the trace libraries, if none is known yet. */
void providers_set_loader(const void *loader);

/*
 * Finds or adds a device of the provider that holds the address `code`, and loads the provider's
 * trace library the first time. Call it through stack_call(), and without the lock. Returns NULL
 * when out of memory.
 */
struct tracked_device *providers_open_device(const void *code, const char *name);

/* Whether an earlier provider has the same sink, which then serves for both. */
static inline bool provider_shares_sink(const struct provider *provider)
{
	for (struct provider *other = providers; other != provider; other = other->next)
		if (other->sink == provider->sink)
			return true;
	return false;
}

static inline unsigned int device_wants(const struct tracked_device *device)
{
	/* Pairs with the monitor's store, which comes after that of the provider's sink. */
	return atomic_load_explicit(&device->wants, memory_order_acquire);
}

static inline const struct sink *device_sink(const struct tracked_device *device)
{
	return atomic_load_explicit(&device->provider->sink, memory_order_acquire);
}
