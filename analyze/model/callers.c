// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/callers.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* A path comes in pieces, and again from each process and in each dump. */
static bool add_file(struct callers *callers, const struct ev_code_file *e)
{
	struct code_file *file = map_obtain(&callers->files, MAP_KEY(0, e->file), sizeof(*file));
	char *longer;

	if (!file)
		return false;
	if (e->path_at != strlen(file->path ?: "") || e->path_at >= PATH_MAX)
		return true;
	if (asprintf(&longer, "%s%s", file->path ?: "", e->path) < 0)
		return false;
	free(file->path);
	file->path = longer;
	text_copy(file->build_id, sizeof(file->build_id), e->build_id);
	return true;
}

bool callers_add(struct callers *callers, const struct event *event)
{
	const struct ev_call_site *e = &event->as.call_site;
	struct call_site *site;

	if (event->type == EV_CODE_FILE)
		return add_file(callers, &event->as.code_file);
	if (event->type != EV_CALL_SITE || e->depth >= CALLER_FRAMES)
		return true;
	site = map_obtain(&callers->sites, MAP_KEY(0, e->caller), sizeof(*site));
	if (site)
		site->frames[e->depth] = *e;
	return site;
}

void callers_clear(struct callers *callers)
{
	map_for_each(&callers->files, entry)
		free(((struct code_file *)entry->value)->path);
	map_for_each(&callers->sites, entry)
		free(((struct call_site *)entry->value)->words);
	map_clear(&callers->files, free);
	map_clear(&callers->sites, free);
}
