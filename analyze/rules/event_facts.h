/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Questions that the hooks of the rules about memory ask of an event or a request. */
#pragma once

#include "analyze/model/state.h"

/* In a hook, for any event but a host's. */
static inline const struct device *device_of_event(const struct model *model,
						   const struct event *event)
{
	return model->sources.items[event->source->index];
}

/* Its own time if `ns` is absurd. */
static inline int64_t event_time_before(const struct event *event, uint64_t ns)
{
	return event->time > 0 && ns < (uint64_t)event->time ? event->time - (int64_t)ns :
							       event->time;
}

/* Whether it names the peer's memory by an rkey. */
static inline bool opcode_reaches_memory(uint8_t opcode)
{
	return opcode_reads(opcode) || opcode == IBV_WR_RDMA_WRITE ||
	       opcode == IBV_WR_RDMA_WRITE_WITH_IMM || opcode == EV_WR_ATOMIC_WRITE;
}
