/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What clocks.c shares with the files that gather its bounds, place its hosts and mute QPs. */
#pragma once

#include "analyze/clocks.h"
#include "analyze/digest/replay.h"
#include "analyze/drift.h"
#include "analyze/model/state.h"

#define UNBOUNDED (INT64_MAX / 4)

/* The offset of `to` less that of `from` is at least `least`. */
struct bound {
	uint32_t from;
	uint32_t to;
	int64_t least;
	int64_t presumed; /* the same, counting also what programs nearly always do */
	struct drift_points points[]; /* one, while `timing_bounds` is set */
};

struct placing {
	int64_t low;
	int64_t high;
	int64_t inherited; /* the error of the hosts that bound it */
	bool placed;
};

struct host_clock {
	int64_t start; /* its first event */
	double drift;
	unsigned int sampled; /* of its QPs */
	int64_t heard; /* the latest end of its request on a connection to another host */
	int64_t muted; /* its latest event that was MUTING_REDUNDANT */
};

/* Why requests do not reach the model. */
enum muting {
	MUTING_NONE,
	MUTING_USELESS, /* they stay within a host */
	MUTING_REDUNDANT, /* other connections stand for theirs */
};

typedef ARRAY(uint8_t) flags_t;

struct estimate {
	const struct reader *reader;
	struct model *model;
	uint32_t hosts;
	struct map samples; /* by QP */
	struct map sampled_pairs; /* of hosts */
	struct replay replay; /* its index has the messages that digests have sampled */
	struct map bounds;
	struct placing *placings;
	struct clock_correction *corrections;
	struct host_clock *clocks;
	uint64_t events;
	int64_t unread; /* the time left when the pass ended early */
	bool may_mute;
	bool muting;
	flags_t qp_mutings; /* by index, as is the next */
	flags_t muted_processes;
	bool timing_bounds;
	int64_t contradiction; /* the most by which a host's bounds cross */
	bool failed;
};

static inline uint32_t clocks_host(const struct qp *qp)
{
	return qp->process->host->pub.index;
}

static inline bool clocks_is_between_hosts(const struct qp *qp)
{
	return qp->peer && qp->peer->process->host != qp->process->host;
}

static inline bool clocks_is_sampled(const struct estimate *estimate, const struct qp *qp)
{
	return map_get(&estimate->samples, MAP_KEY(0, qp->pub.index));
}

/* Mutes connections, and perhaps all the rest of each process that has none left to follow. */
void clocks_mute(struct estimate *estimate, bool whole_processes);
enum muting clocks_muting_of(const struct estimate *estimate, const struct event *event);

/* The model's observer of retired requests. `data` is the estimate. */
void clocks_time_message(void *data, const struct model_retired *retired);
void clocks_gather_bounds(struct estimate *estimate);
/* From the host's first event to its last. It is never 0. */
double clocks_host_span(const struct estimate *estimate, uint32_t host);

/* Returns the largest error, or -1 if some host is not tied to the first. */
int64_t clocks_place_hosts(struct estimate *estimate);
