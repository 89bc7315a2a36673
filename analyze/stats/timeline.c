// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/stats/timeline.h"

#include <infiniband/verbs.h>
#include <string.h>

#define REQUEST_CHUNKS 192
#define MOST_ACTIVITIES 1024
#define MOST_GAPS 512

struct timeline *timeline_create(const struct series *series)
{
	struct timeline *timeline = calloc(1, sizeof(*timeline));

	if (!timeline)
		return NULL;
	timeline->series = series;
	for (unsigned int slot = 0; slot < OPCODE_SLOTS; slot++)
		timeline->opcode_names[slot] = opcode_name(slot);
	for (int i = 0; i < TIMELINE_STREAMS; i++) {
		if (excerpt_init(&timeline->streams[i],
				 i == TIMELINE_REQUESTS ? REQUEST_CHUNKS : EXCERPT_LEAST_CHUNKS)) {
			timeline_destroy(timeline);
			return NULL;
		}
	}
	return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
	if (!timeline)
		return;
	for (int i = 0; i < TIMELINE_STREAMS; i++)
		excerpt_clear(&timeline->streams[i]);
	map_clear(&timeline->activities, free);
	free(timeline->gaps.items);
	free(timeline);
}

static struct activity *find_activity(struct timeline *timeline, const struct model_qp *qp)
{
	struct activity *activity = map_get(&timeline->activities, MAP_KEY(0, qp->index));

	for (; activity && activity->shift < timeline->series->shift; activity->shift++) {
		uint32_t joined[SERIES_BINS] = {};

		for (size_t i = 0; i < SERIES_BINS / 2; i++)
			joined[i] = activity->counts[2 * i] + activity->counts[2 * i + 1];
		memcpy(activity->counts, joined, sizeof(joined));
	}
	return activity;
}

const struct activity *timeline_activity(struct timeline *timeline, const struct model_qp *qp)
{
	return find_activity(timeline, qp);
}

static int add_activity(struct timeline *timeline, const struct model_qp *qp, int64_t time)
{
	struct activity *activity = find_activity(timeline, qp);

	if (unlikely(!activity)) {
		if (timeline->activities.count == MOST_ACTIVITIES)
			return 0;
		activity =
			map_obtain(&timeline->activities, MAP_KEY(0, qp->index), sizeof(*activity));
		if (!activity)
			return -1;
		activity->shift = timeline->series->shift;
	}
	activity->counts[series_index(timeline->series, time)]++;
	return 0;
}

int timeline_add_request(struct timeline *timeline, const struct model_retired *retired,
			 int64_t moved)
{
	const struct model_request *request = retired->request;
	bool send = retired->queue == EV_QUEUE_SEND, ended = retired->outcome != MODEL_ABANDONED;
	bool succeeded = ended && retired->status == IBV_WC_SUCCESS;
	bool timed = retired_is_timed(retired);
	struct item item = {
		.end = retired->time,
		.duration = timed ? MAX(retired->time - request->posted, 0) : -1,
		.wr_id = request->wr_id,
		.length = succeeded ? retired->bytes : request->length,
		.name = timeline->opcode_names[opcode_slot(retired)],
		.status = succeeded ? NULL : retired_status(retired),
		.process = retired->qp->process->index,
		.qp = retired->qp->index,
		.kind = send ? ITEM_SEND : ITEM_RECV,
	};

	/* One that nothing retired may have been done long ago, so it is no wait either. */
	if (send &&
	    (retired->outcome == MODEL_IMPLIED || (!ended && retired_is_unsignalled(retired))))
		item.kind = ITEM_UNSIGNALLED;
	if (!retired_is_sized(retired))
		item.length = ITEM_NO_LENGTH;
	/* A receive that nothing came for is no news. */
	if (!ended && !send)
		return 0;
	if (succeeded && moved && add_activity(timeline, retired->qp, moved))
		return -1;
	return excerpt_add(&timeline->streams[TIMELINE_REQUESTS], &item,
			   send && succeeded ? retired->latency : 0,
			   ended && !succeeded && retired->status != IBV_WC_WR_FLUSH_ERR);
}

int timeline_add_happening(struct timeline *timeline, int64_t time,
			   const struct happening *happening, const struct model_process *process,
			   const struct model_qp *qp)
{
	bool call = happening->duration >= 0;
	struct item item = { .end = time,
			     .duration = happening->duration,
			     .wr_id = (uint64_t)happening->lkey << 32 | happening->rkey,
			     .length = happening->length,
			     .name = happening->name,
			     .status = happening->failure,
			     .process = process->index,
			     .qp = qp ? qp->index : ITEM_NO_QP,
			     .kind = call ? ITEM_CALL : ITEM_MARK };

	return excerpt_add(&timeline->streams[call ? TIMELINE_CALLS : TIMELINE_MARKS], &item,
			   happening->duration, happening->failure);
}

int timeline_add_stage(struct timeline *timeline, int64_t end, int64_t duration, const char *name,
		       const struct model_process *process)
{
	struct item item = { .end = end,
			     .duration = duration,
			     .name = name,
			     .process = process->index,
			     .qp = ITEM_NO_QP,
			     .kind = ITEM_STAGE };

	return excerpt_add(&timeline->streams[TIMELINE_STAGES], &item, duration, false);
}

/* With too many gaps, neighbours become one that spans them both. */
static void join_gaps(struct timeline *timeline)
{
	struct timeline_gap *gaps = timeline->gaps.items;

	timeline->gaps.count /= 2;
	for (size_t i = 0; i < timeline->gaps.count; i++)
		gaps[i] = (struct timeline_gap){ MIN(gaps[2 * i].begin, gaps[2 * i + 1].begin),
						 MAX(gaps[2 * i].end, gaps[2 * i + 1].end) };
}

int timeline_add_gap(struct timeline *timeline, const struct event_gap *gap)
{
	struct timeline_gap *added;

	if (timeline->gaps.count == MOST_GAPS)
		join_gaps(timeline);
	added = array_add(&timeline->gaps);
	if (!added)
		return -1;
	*added = (struct timeline_gap){ gap->begin, gap->end };
	return 0;
}
