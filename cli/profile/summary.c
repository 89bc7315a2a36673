// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Profiled programs can write anywhere in the profile file, so all that is read is checked. */
#include "cli/profile/summary.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/profile/rows.h"
#include "util/map.h"
#include "util/text.h"

struct image {
	bool found;
	uint64_t start_ns, start_ticks;
	double ns_per_tick;
	size_t process;
	uint64_t process_start_ns;
	uint32_t stages;
};

struct summary_reader {
	struct summary *summary;
	const struct child_end *end;
	struct image *images; /* by number */
	size_t image_count;
	struct map first_images; /* of each process, by its PID and birth */
};

/* Finds or adds. NULL when out of memory. */
static struct figure *figure_named(figure_list *list, const char *name)
{
	struct figure *figure;

	array_for_each(list, known)
		if (!strcmp(known->name, name))
			return known;
	figure = array_add(list);
	if (!figure || (figure->name = strdup(name)))
		return figure;
	list->count--;
	return NULL;
}

static int add_figure(figure_list *list, const char *name, const struct figure *from)
{
	struct figure *figure = name ? figure_named(list, name) : NULL;

	if (!figure)
		return -1;
	figure->failed += from->failed;
	return histogram_merge(&figure->ns, &from->ns);
}

static int join_process(struct summary_reader *reader, struct image *image, struct map_key identity)
{
	struct image *first = map_get(&reader->first_images, identity) ?: image;

	image->process = first == image ? reader->summary->count++ : first->process;
	image->process_start_ns = first->start_ns;
	return map_put(&reader->first_images, identity, first) ? 0 : -1;
}

static void extend_wall_time(struct summary_reader *reader, struct image *image, uint64_t ticks)
{
	struct profile *process = &reader->summary->processes[image->process];
	double ns = (double)(int64_t)(ticks - image->start_ticks) * image->ns_per_tick +
		    (double)(int64_t)(image->start_ns - image->process_start_ns);

	if (ticks && ns > (double)process->wall_ns && ns < (double)INT64_MAX)
		process->wall_ns = ns;
}

static int read_image(struct summary_reader *reader, struct profile_image *block)
{
	struct profile *process;
	struct image *image;

	if (block->number >= reader->image_count || reader->images[block->number].found)
		return 0;
	image = &reader->images[block->number];
	*image = (struct image){ .found = true,
				 .start_ns = block->start_ns,
				 .start_ticks = block->start_ticks,
				 .ns_per_tick = block->ns_per_tick,
				 .stages = block->stages };
	if (join_process(reader, image, MAP_KEY(block->pid, block->birth)))
		return -1;
	process = &reader->summary->processes[image->process];
	process->pid = block->pid;
	process->exited = block->exit_ticks;
	process->on_counter = block->on_counter;
	process->timer_cost_ns =
		block->timer_cost_ns >= 0 ? MIN(block->timer_cost_ns, NS_PER_S) : 0;
	process->clock_cost_ns = block->clock_cost_ns;
	process->injected += block->injected;
	process->is_command = block->pid == reader->end->pid && reader->end->ns > block->start_ns;
	extend_wall_time(reader, image, block->exit_ticks);
	if (process->is_command)
		process->wall_ns = reader->end->ns - image->process_start_ns;
	for (int stage = STAGE_NONE + 1; stage < STAGE_END; stage++)
		if (block->stages & 1U << stage &&
		    !figure_named(&process->stages, stage_names[stage]))
			return -1;
	block->command[sizeof(block->command) - 1] = '\0';
	free(process->command);
	process->command = text_escape(block->command, TEXT_UTF8);
	return process->command ? 0 : -1;
}

/* The caller clears the figure's histogram, also after a failure. */
static int take_figure(struct figure *figure, const struct profile_row *row)
{
	struct histogram *ns = &figure->ns;

	figure->failed = row->failed;
	*ns = (struct histogram){ .sum = row->total_ns, .min = row->min_ns, .max = row->max_ns };
	ns->min = MIN(ns->min, ns->max);
	for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		if (histogram_add_to_bucket(ns, i, row->buckets[i]))
			return -1;
	return 0;
}

static int built_in_rank(const char *name)
{
	int stage = STAGE_NONE + 1;

	while (stage < STAGE_END && strcmp(name, stage_names[stage]) != 0)
		stage++;
	return stage;
}

static int add_own_stage(struct profile *process, const struct profile_row *row,
			 const struct figure *figure)
{
	char name[PROFILE_NAME_SIZE + 8], *valid;
	int length = snprintf(name, sizeof(name), "%.*s", PROFILE_NAME_SIZE - 1, row->name), ret;

	if (built_in_rank(name) != STAGE_END)
		text_copy(name + length, sizeof(name) - length, " (own)");
	valid = text_escape(name, TEXT_UTF8);
	ret = add_figure(&process->stages, valid, figure);
	free(valid);
	return ret;
}

static int add_row(struct summary_reader *reader, const struct profile_row *row,
		   const struct figure *figure)
{
	struct image *image = row->image < reader->image_count ? &reader->images[row->image] : NULL;
	struct profile *process;
	enum stage stage;

	if (!image || !image->found || !figure->ns.count)
		return 0;
	process = &reader->summary->processes[image->process];
	extend_wall_time(reader, image, row->last_ticks);
	if (row->id >= ROW_FIRST_OWN)
		return add_own_stage(process, row, figure);
	stage = row_stage(row->id);
	if (stage != STAGE_NONE && image->stages & 1U << stage &&
	    add_figure(&process->stages, stage_names[stage], figure))
		return -1;
	if (!row_infos[row->id].call)
		return 0;
	return add_figure(&process->calls, row_infos[row->id].call, figure);
}

static int read_row(struct summary_reader *reader, const struct profile_row *row)
{
	struct figure figure = {};
	int ret = take_figure(&figure, row) ?: add_row(reader, row, &figure);

	histogram_clear(&figure.ns);
	return ret;
}

static int compare_calls(const void *left, const void *right)
{
	const struct figure *a = left, *b = right;

	if (a->ns.sum != b->ns.sum)
		return a->ns.sum > b->ns.sum ? -1 : 1;
	return strcmp(a->name, b->name);
}

static int compare_stages(const void *left, const void *right)
{
	const struct figure *a = left, *b = right;

	return built_in_rank(a->name) - built_in_rank(b->name) ?: strcmp(a->name, b->name);
}

static void sort_profile(struct profile *profile)
{
	if (profile->calls.count)
		qsort(profile->calls.items, profile->calls.count, sizeof(struct figure),
		      compare_calls);
	if (profile->stages.count)
		qsort(profile->stages.items, profile->stages.count, sizeof(struct figure),
		      compare_stages);
}

static int add_list(figure_list *to, const figure_list *from)
{
	for (size_t i = 0; i < from->count; i++)
		if (add_figure(to, from->items[i].name, &from->items[i]))
			return -1;
	return 0;
}

static int sum_up(struct summary *summary)
{
	struct profile *total = &summary->total;

	for (size_t i = 0; i < summary->count; i++) {
		struct profile *process = &summary->processes[i];

		sort_profile(process);
		total->wall_ns += process->wall_ns;
		total->injected += process->injected;
		if (add_list(&total->calls, &process->calls) ||
		    add_list(&total->stages, &process->stages))
			return -1;
	}
	sort_profile(total);
	return 0;
}

/* An image takes its block before any of its rows, so one pass in order meets it first. */
static int read_blocks(struct summary_reader *reader, int fd, off_t end)
{
	union profile_block block;

	for (off_t at = PROFILE_CHUNK; at < end; at += PROFILE_BLOCK) {
		ssize_t size = pread(fd, &block, sizeof(block), at);

		if (size != sizeof(block))
			return size < 0 ? -1 : 0;
		if (block.image.kind == BLOCK_IMAGE && read_image(reader, &block.image))
			return -1;
		if (block.row.kind == BLOCK_ROW && read_row(reader, &block.row))
			return -1;
	}
	return 0;
}

int summary_read(struct summary *summary, int fd, const struct child_end *end, struct error *error)
{
	struct summary_reader reader = { summary, end };
	struct profile_header header = {};
	struct stat status;
	uint64_t chunks;
	int ret = 0;

	*summary = (struct summary){};
	if (fstat(fd, &status) || pread(fd, &header, sizeof(header), 0) < 0)
		return error_errno(error, "cannot read the profile");
	chunks = MIN(header.taken, (uint64_t)status.st_size / PROFILE_CHUNK);
	summary->lost = header.lost;
	reader.image_count = MIN(header.images, chunks);
	reader.images = calloc(reader.image_count + 1, sizeof(*reader.images));
	summary->processes = calloc(reader.image_count + 1, sizeof(*summary->processes));
	if (!reader.images || !summary->processes ||
	    read_blocks(&reader, fd, chunks * PROFILE_CHUNK) || sum_up(summary))
		ret = error_errno(error, "cannot read the profile");
	map_clear(&reader.first_images, NULL);
	free(reader.images);
	return ret;
}

static void free_list(figure_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].name);
		histogram_clear(&list->items[i].ns);
	}
	free(list->items);
}

static void free_profile(struct profile *profile)
{
	free(profile->command);
	free_list(&profile->calls);
	free_list(&profile->stages);
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->count; i++)
		free_profile(&summary->processes[i]);
	free_profile(&summary->total);
	free(summary->processes);
}
