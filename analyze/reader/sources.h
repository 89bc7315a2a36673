/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The hosts and event sources that a reader has met, each once. Zeroed memory is none. */
#pragma once

#include "analyze/event.h"
#include "util/array.h"
#include "util/map.h"

/* What recordings say of the machine that they were made on. */
struct recorded_machine {
	const char *name;
	const char *boot; /* the ID of its boot; empty if that is not known, or there are several */
	int64_t offset; /* ns from the epoch to the 0 of that boot's monotonic clock */
	int64_t begin; /* of the recordings, uncorrected; `end` is 0 if they have no time */
	int64_t end;
};

struct source_host {
	const char *name;
	struct recorded_machine machine;
	int64_t correction;
	double drift; /* as given to reader_correct_drift() */
	int64_t drift_from;
	bool records[EV_TYPES];
};

struct sources {
	struct map names;
	struct map by_key;
	struct map host_numbers; /* by name; from 1 */
	struct map boots; /* by name and ID */
	struct map latest_boots; /* by name */
	ARRAY(struct source_host) hosts;
	ARRAY(struct event_source *) list;
};

/* The one copy of a string, or NULL when out of memory. */
const char *sources_name(struct sources *sources, const char *text);

/* The index of the host, which is added if it is new, or -1 when out of memory. */
int sources_host(struct sources *sources, const char *name);

/*
 * The same for a recording, which also enabled the events in `records`. Of machines with one name,
 * such as clones of an image, the later ones become NAME#2 and so on. `shift` gets what must be
 * added to the recording's times.
 */
int sources_add_machine(struct sources *sources, struct recorded_machine machine,
			const bool *records, int64_t *shift);

struct time_correction {
	int64_t offset;
	double drift;
	int64_t drift_from;
};

/* A host's correction, for times to which `shift` must be added first. */
static inline struct time_correction sources_correction(const struct source_host *host,
							int64_t shift)
{
	return (struct time_correction){ (int64_t)((uint64_t)host->correction + shift), host->drift,
					 (int64_t)((uint64_t)host->drift_from - shift) };
}

static inline int64_t time_corrected(const struct time_correction *correction, int64_t time)
{
	uint64_t corrected = (uint64_t)time + correction->offset;

	if (unlikely(correction->drift != 0))
		corrected += (int64_t)(correction->drift *
				       (double)(int64_t)((uint64_t)time - correction->drift_from));
	return (int64_t)corrected;
}

/* When the host's recordings ended, or those of all hosts, corrected; 0 if that is not known. */
int64_t sources_host_end(const struct source_host *host);
int64_t sources_end(const struct sources *sources);

/* As opposed to the recorder, whose events are about the host. */
static inline bool source_is_traced(const struct event_source *source)
{
	return source->pid && strcmp(source->provider, "host") != 0;
}

/*
 * The source that equals `like`, which is added if it is new, or NULL when out of memory. `like`
 * needs no `host` and no `index`, and its `provider` comes from sources_name().
 */
const struct event_source *sources_get(struct sources *sources, const struct event_source *like);

void sources_free(struct sources *sources);
