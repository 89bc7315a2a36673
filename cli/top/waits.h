/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What each process of a live session is doing while its traffic stands still. */
#pragma once

#include "analyze/event.h"
#include "util/map.h"

#define WAIT_NOTE_SIZE 112

struct process_wait {
	const char *host; /* the reader's */
	uint32_t pid;
	struct ev_progress progress; /* the latest, and when it came */
	int64_t progress_at;
	bool stopped;
	bool has_row; /* for the caller */
	char name[EV_STRING_SIZE], waits_in[EV_STRING_SIZE]; /* of its main thread */
};

/* `waits` maps to a struct process_wait for each live process. Returns false when out of memory. */
bool waits_take(struct map *waits, const struct event *event);

/* Returns NULL if nothing is known. */
struct process_wait *waits_find(struct map *waits, uint32_t host_index, uint32_t pid_ns,
				uint32_t pid);

/* Such as "waiting 3.2 s". Empty while its traffic moves, and for NULL. */
void waits_describe(const struct process_wait *wait, int64_t now, char note[WAIT_NOTE_SIZE]);
