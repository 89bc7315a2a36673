/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The hosts and event sources that a reader has met, each once. Zeroed memory is none. */
#pragma once

#include "analyze/event.h"
#include "util/array.h"
#include "util/map.h"

struct source_host {
	const char *name;
	int64_t correction;
	double drift; /* as given to reader_correct_drift() */
	int64_t drift_from;
	bool records[EV_TYPES];
};

struct sources {
	struct map names;
	struct map by_key;
	ARRAY(struct source_host) hosts;
	ARRAY(struct event_source *) list;
};

/* The one copy of a string, or NULL when out of memory. */
const char *sources_name(struct sources *sources, const char *text);

/* The index of the host, which is added if it is new, or -1 when out of memory. */
int sources_host(struct sources *sources, const char *name);

/*
 * The source that equals `like`, which is added if it is new, or NULL when out of memory. `like`
 * needs no `host` and no `index`, and its `provider` comes from sources_name().
 */
const struct event_source *sources_get(struct sources *sources, const struct event_source *like);

void sources_free(struct sources *sources);
