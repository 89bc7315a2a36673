// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/notes.h"

#include "analyze/model/history.h"
#include "analyze/rules/callers.h"
#include "analyze/rules/rule.h"

static uint32_t owner_of(const struct incident *incident)
{
	return incident->device->process->pub.index;
}

static int by_process(const void *left, const void *right)
{
	const struct incident *a = *(void *const *)left, *b = *(void *const *)right;

	if (owner_of(a) != owner_of(b))
		return owner_of(a) < owner_of(b) ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

struct incident **incidents_by_process(const struct model *model)
{
	struct incident **sorted = calloc(model->incidents.count + 1, sizeof(void *));

	if (sorted && model->incidents.count) {
		memcpy(sorted, model->incidents.items, model->incidents.count * sizeof(void *));
		qsort(sorted, model->incidents.count, sizeof(void *), by_process);
	}
	return sorted;
}

/* The place of the first incident of that process, or of a later one. */
static size_t first_incident(struct carrier *carrier, uint32_t process)
{
	size_t low = 0;

	for (size_t high = carrier->model->incidents.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (owner_of(codec_of(carrier)->incidents[middle]) < process)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The first event of each incident is kept, and most of its repeats are not. */
static void carry_incidents(struct carrier *carrier, const struct process *process)
{
	size_t first = first_incident(carrier, process->pub.index);
	size_t count = first_incident(carrier, process->pub.index + 1) - first;

	if (carrier->number(carrier, count) != count)
		return;
	for (size_t i = first; i < first + count; i++) {
		struct incident *incident = codec_of(carrier)->incidents[i];

		CARRY(carrier, incident->repeats);
		CARRY_TIME(carrier, incident->last_time);
		CARRY_TIME(carrier, incident->recovered);
	}
}

static void carry_process(struct carrier *carrier, const struct process *process)
{
	struct process *own = carrier->model->processes.items[process->pub.index];

	own->forgot_regions |= carrier->number(carrier, own->forgot_regions);
	CARRY_TIME(carrier, own->last_progress);
}

void notes_carry(struct codec *codec)
{
	struct carrier *carrier = &codec->carrier;

	carrier->block(carrier, "process", carry_process);
	carrier->block(carrier, "incidents", carry_incidents);
	carrier->block(carrier, "history", history_carry);
	rules_carry(carrier);
}

void callers_save(const struct model *model, struct bytes *out)
{
	const struct process *any = NULL;

	array_for_each(&model->processes, process)
		if ((*process)->devices.count)
			any = *process;
	map_for_each(&model->callers.sites, entry) {
		struct phrase words = any ? phrase_caller(any, entry->key.low) : (struct phrase){};

		/* With no function's name in it, the report may do better where it runs. */
		if (!strchr(words.text, '('))
			continue;
		bytes_put_number(out, entry->key.low);
		bytes_put_text(out, words.text);
	}
}

void callers_load(struct model *model, struct bytes_cursor in)
{
	while (in.at < in.end) {
		struct call_site *site =
			map_get(&model->callers.sites, MAP_KEY(0, bytes_get_number(&in)));
		const char *words = bytes_get_text(&in);

		if (in.failed)
			return;
		if (site && !site->words)
			site->words = strdup(words);
	}
}
