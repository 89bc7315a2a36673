/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The last step in the decoder: sends the events of the wanted classes, each fact once. A failed
 * completion may have been recorded up to three times: in a batch, as `completion` and as
 * `completion_error`. Whichever copy comes first is sent, and the others are dropped.
 */
#pragma once

#include "analyze/reader/frame_queue.h"
#include "util/map.h"

struct delivery {
	struct frame_queue *queue;
	unsigned int classes;
	uint64_t skip; /* events and gaps that an earlier decoder of this pass has delivered */
	int64_t time; /* of the latest event */
	struct map failures[2]; /* the recent failed completions, and those before them */
};

/* Whether an event only repeats a record of a batch, and so can be dropped unseen. */
bool delivery_is_redundant(const struct event *event);

/* Tells whether this is the first copy of a failed completion, and makes it an EV_COMPLETION. */
bool delivery_first_failure(struct delivery *delivery, struct event *event);

/* Where to build the next event. */
static ALWAYS_INLINE struct event *delivery_slot(struct delivery *delivery)
{
	return &frame_queue_reserve(delivery->queue)->event;
}

static ALWAYS_INLINE bool event_is_failure(const struct event *event)
{
	return event->type == EV_COMPLETION_ERROR ||
	       (event->type == EV_COMPLETION && event->as.completion.status);
}

static ALWAYS_INLINE size_t event_size(const struct event *event)
{
	return offsetof(struct event, as) + ev_infos[event->type].size;
}

/* Delivers the event in the slot. */
static ALWAYS_INLINE void delivery_commit(struct delivery *delivery, struct event *event)
{
	if (unlikely(event_is_failure(event)) ?
		    !delivery_first_failure(delivery, event) :
		    !(delivery->classes >> ev_infos[event->type].class & 1))
		return;
	/* Only a record that missed the reorder window is out of order. */
	if (unlikely(event->time < delivery->time))
		event->time = delivery->time;
	delivery->time = event->time;
	if (unlikely(delivery->skip))
		delivery->skip--;
	else
		frame_queue_commit(delivery->queue, FRAME_EVENT, event->source->index,
				   event_size(event));
}

/* The same for an event of class DATA. `type` is given apart, so that its size can be a constant.
 */
static ALWAYS_INLINE void delivery_commit_data(struct delivery *delivery, struct event *event,
					       enum ev_type type)
{
	size_t size = type == EV_COMPLETION ? sizeof(event->as.completion) :
		      type == EV_POST_SEND  ? sizeof(event->as.post_send) :
		      type == EV_POST_RECV  ? sizeof(event->as.post_recv) :
					      0;

	if (unlikely(!size || event_is_failure(event) || event->time < delivery->time ||
		     delivery->skip || !(delivery->classes & 1U << EV_CLASS_DATA))) {
		delivery_commit(delivery, event);
		return;
	}
	delivery->time = event->time;
	frame_queue_commit(delivery->queue, FRAME_EVENT, event->source->index,
			   offsetof(struct event, as) + size);
}

void delivery_event(struct delivery *delivery, const struct event *event);
void delivery_gap(struct delivery *delivery, const struct event_gap *gap);
