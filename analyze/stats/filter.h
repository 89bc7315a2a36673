/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which part of a trace a report is about. Zeroed memory selects all of it. */
#pragma once

#include "analyze/model/objects.h"
#include "analyze/reader/reader.h"
#include "util/array.h"
#include "util/error.h"
#include "util/map.h"

enum filter_key {
	FILTER_HOST,
	FILTER_PID,
	FILTER_RANK,
	FILTER_QP,
	FILTER_FROM,
	FILTER_TO,
	FILTER_KEYS,
};

/* Something is selected if, for each key that has values, it matches one of them. */
struct filter {
	ARRAY(char *) hosts;
	ARRAY(uint32_t) numbers[FILTER_KEYS]; /* for FILTER_PID, FILTER_RANK and FILTER_QP */
	uint64_t from; /* ns after the trace's first event */
	uint64_t to; /* 0 for no limit */
	struct map ranked; /* the processes that filter_find_ranks() found */
	char *description; /* such as "pid 71, qp 17"; NULL if all is selected */
};

/* Adds what a user typed: a time, or a list with commas. Returns 0 or -1. */
int filter_add(struct filter *filter, enum filter_key key, const char *text, struct error *error);
/*
 * A snapshot may give a process's rank only at its end. This looks ahead for the selected ranks, so
 * that their earlier requests are selected too. Returns 0 or -1.
 */
int filter_find_ranks(struct filter *filter, struct reader *reader, struct error *error);
void filter_clear(struct filter *filter);

bool filter_has_host(const struct filter *filter, const char *host);
bool filter_has_process(const struct filter *filter, const struct model_process *process);
bool filter_has_qp(const struct filter *filter, const struct model_qp *qp);

static inline bool filter_by_qp(const struct filter *filter)
{
	return filter->numbers[FILTER_QP].count;
}

/* By PID, rank or QP. */
static inline bool filter_by_number(const struct filter *filter)
{
	return filter->numbers[FILTER_PID].count || filter->numbers[FILTER_RANK].count ||
	       filter_by_qp(filter);
}

static inline bool filter_by_time(const struct filter *filter)
{
	return filter->from || filter->to;
}
