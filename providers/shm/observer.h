/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How the trace half hears of what only the provider can see. */
#pragma once

#include <stdint.h>

struct shm_retry {
	uint64_t wr_id, delay_ns;
	uint32_t qp_num, attempt;
};

struct shm_refusal {
	const char *reason;
	uint32_t qp_num, src_qp, psn, length;
};

/* Any thread may run these, with the provider's lock held: they must make no verbs call. */
struct shm_observer {
	void (*rnr_nak)(const struct shm_retry *retry);
	void (*retry)(const struct shm_retry *retry);
	void (*drop)(const struct shm_refusal *refusal);
	void (*nak)(const struct shm_refusal *refusal);
};

/* The fast-path library exports this pointer, which is NULL until the trace half sets it. */
#define SHM_OBSERVER_SYMBOL "ibvshm_observer_1"
extern const struct shm_observer *_Atomic ibvshm_observer_1;

#define OBSERVE(callback, ...)                                           \
	do {                                                             \
		const struct shm_observer *observer = ibvshm_observer_1; \
		if (observer)                                            \
			observer->callback(__VA_ARGS__);                 \
	} while (0)
