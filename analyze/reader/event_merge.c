// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Merges event files, in the decoder. Each track has a cursor, and a tournament picks the one whose
 * next record is earliest after its host's correction.
 *
 * A cursor holds one block, and only from its track's first record to its last. Files stay open
 * while descriptors last. The others are opened anew for each block.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "analyze/reader/decoder.h"
#include "analyze/reader/event_input.h"
#include "analyze/reader/shortage.h"
#include "analyze/reader/streams.h"
#include "analyze/reader/tournament.h"

#define PROGRESS_STEP 0.002
#define NO_SOURCE UINT32_MAX

struct merged_file {
	const struct event_input *input;
	int fd; /* -1 while it is closed */
	bool warned;
};

/*
 * With thousands of cursors, each pointer that a record needs is a cache miss. So the first group
 * of members has copies of all that is needed for every record.
 */
struct track_cursor {
	struct bytes_cursor rest; /* of the block; empty between blocks */
	int64_t time; /* of the next record or block, as in the file */
	int64_t block_end;
	uint8_t *previous; /* the latest event of each type */
	const struct input_type *types; /* the file's, or another's that are the same */
	size_t type_count;
	struct time_correction correction; /* with the track's shift */
	uint32_t source_index; /* the reader's; NO_SOURCE until an event needs it */
	bool has_pid;

	size_t source_number; /* the track's */
	struct merged_file *file;
	const struct input_track *track;
	struct bytes block;
	struct bytes_cursor index;
	struct input_block place; /* of the block */
	const struct event_source **sources;
};

struct file_merge {
	struct decoder *decoder;
	struct merged_file *files;
	size_t file_count;
	ARRAY(struct track_cursor) cursors;
	struct tournament tournament;
	struct map types; /* lists of them, by a hash */
	uint64_t spare_files;
	int64_t end; /* of all the recordings */
	double bytes;
	double bytes_done;
	double reported;
};

/* Moves on to the next block, without reading it. Returns false after the last. */
static bool find_block(struct track_cursor *cursor)
{
	if (!input_next_block(&cursor->index, &cursor->place))
		return false;
	cursor->time = cursor->place.begin;
	cursor->block_end = cursor->place.end;
	return true;
}

static void send_gap(struct file_merge *merge, const struct track_cursor *cursor,
		     struct event_gap gap)
{
	gap.host_index = cursor->track->host_index;
	gap.begin = time_corrected(&cursor->correction, gap.begin);
	gap.end = time_corrected(&cursor->correction, gap.end);
	if (gap.open_ended)
		gap.end = MAX(gap.end, merge->end);
	delivery_gap(&merge->decoder->delivery, &gap);
}

/* Gives up the rest of the block. */
static COLD int skip_damage(struct file_merge *merge, struct track_cursor *cursor)
{
	const struct event_input *input = cursor->file->input;
	struct error notice;

	if (!input->path)
		return error_set(&merge->decoder->error, "%s is damaged (TMPDIR names the place)",
				 input_name(input));
	error_set(&notice, STREAMS_DAMAGED, input->path);
	if (!cursor->file->warned)
		frame_queue_send_text(merge->decoder->job->queue, FRAME_NOTICE, READER_DAMAGED,
				      notice.text);
	cursor->file->warned = true;
	send_gap(merge, cursor,
		 (struct event_gap){ cursor->time, cursor->block_end, .cause = GAP_DAMAGED,
				     .lower_bound = true });
	cursor->rest.at = cursor->rest.end;
	return 0;
}

static enum input_status read_frame(struct file_merge *merge, struct track_cursor *cursor)
{
	struct merged_file *file = cursor->file;
	struct decoder *decoder = merge->decoder;
	int fd = file->fd >= 0 ? file->fd : open(file->input->path, O_RDONLY | O_CLOEXEC);
	enum input_status status;

	if (fd < 0)
		return input_failure(file->input, &decoder->error);
	status = input_read_block(file->input, fd, &cursor->place, decoder->job->context,
				  &cursor->block, &decoder->error);
	if (file->fd < 0 && merge->spare_files) {
		merge->spare_files--;
		file->fd = fd;
	} else if (file->fd < 0) {
		close(fd);
	}
	return status;
}

static int read_block(struct file_merge *merge, struct track_cursor *cursor)
{
	size_t previous_size = cursor->file->input->previous_size;
	struct decoder *decoder = merge->decoder;
	enum input_status status;

	if (!cursor->previous) {
		cursor->previous = malloc(previous_size + 1);
		cursor->sources =
			calloc(cursor->track->sources.count + 1, sizeof(*cursor->sources));
		if (!cursor->previous || !cursor->sources)
			return decoder_out_of_memory(decoder);
	}
	memset(cursor->previous, 0, previous_size);
	cursor->source_index = NO_SOURCE;
	cursor->source_number = 0;
	status = read_frame(merge, cursor);
	if (status)
		return status == INPUT_FAILED ? -1 : skip_damage(merge, cursor);
	cursor->rest = bytes_read(&cursor->block);
	merge->bytes_done += (double)cursor->place.size;
	if (merge->bytes_done / merge->bytes < merge->reported + PROGRESS_STEP &&
	    !decoder->job->queue->broken)
		return 0;
	merge->reported = MIN(merge->bytes_done / merge->bytes, 1 - PROGRESS_STEP);
	return decoder_send_progress(decoder, merge->reported, decoder->delivery.time);
}

/* Returns 0, or 1 if the file has no such source, or -1. */
static int find_source(struct file_merge *merge, struct track_cursor *cursor)
{
	const struct input_track *track = cursor->track;
	size_t index = cursor->source_number - 1;
	struct event_source like;

	if (index >= track->sources.count)
		return 1;
	if (!cursor->sources[index]) {
		like = track->sources.items[index];
		like.host_index = track->host_index;
		cursor->sources[index] = decoder_source(merge->decoder, &like);
	}
	if (!cursor->sources[index])
		return -1;
	cursor->source_index = cursor->sources[index]->index;
	cursor->has_pid = cursor->sources[index]->pid;
	return 0;
}

static ALWAYS_INLINE bool is_wanted(const struct delivery *delivery, enum ev_type type,
				    const union ev_any *fields)
{
	return delivery->classes >> ev_infos[type].class & 1 ||
	       (type == EV_COMPLETION && fields->completion.status &&
		delivery->classes & READER_CLASS(FAULT));
}

/* `time` is the record's, corrected. */
static ALWAYS_INLINE int pass_on(struct file_merge *merge, struct track_cursor *cursor,
				 int64_t time)
{
	struct delivery *delivery = &merge->decoder->delivery;
	uint64_t head = bytes_get_number(&cursor->rest);
	const struct event_layout *layout;
	struct event *event;
	void *fields;
	int result;

	if (unlikely(head >> 1 >= cursor->type_count))
		return skip_damage(merge, cursor);
	layout = cursor->types[head >> 1].layout;
	fields = cursor->previous + cursor->types[head >> 1].offset;
	if (head & 1) {
		cursor->source_number = bytes_get_number(&cursor->rest);
		cursor->source_index = NO_SOURCE;
	}
	layout_decode(layout, &cursor->rest, fields);
	if (unlikely(cursor->rest.failed))
		return skip_damage(merge, cursor);
	if (unlikely(layout->type == LAYOUT_GAP))
		send_gap(merge, cursor, layout_load_gap(fields, cursor->time));
	if (unlikely(layout->type >= LAYOUT_GAP) || !is_wanted(delivery, layout->type, fields))
		return 0;
	if (cursor->source_index == NO_SOURCE && (result = find_source(merge, cursor)))
		return result < 0 ? -1 : skip_damage(merge, cursor);
	if (unlikely(time < 0 ||
		     (!cursor->has_pid && ev_infos[layout->type].class != EV_CLASS_HOST)))
		return skip_damage(merge, cursor);
	event = delivery_slot(delivery);
	event->time = delivery->time = MAX(time, delivery->time);
	event->type = layout->type;
	memcpy(&event->as, fields, layout->size);
	frame_queue_commit(delivery->queue, FRAME_EVENT, cursor->source_index, event_size(event));
	return 0;
}

static void release(struct track_cursor *cursor)
{
	free(cursor->block.data);
	free(cursor->previous);
	free(cursor->sources);
	*cursor = (struct track_cursor){};
}

static ALWAYS_INLINE int64_t next_time(struct track_cursor *cursor)
{
	int64_t time;

	if (unlikely(cursor->rest.at == cursor->rest.end) && !find_block(cursor)) {
		release(cursor);
		return TOURNAMENT_OVER;
	}
	time = time_corrected(&cursor->correction, cursor->time);
	return MIN(time, TOURNAMENT_OVER - 1);
}

/* Passes on the earliest record, or reads the earliest block. */
static ALWAYS_INLINE int step(struct file_merge *merge, struct contestant winner)
{
	struct track_cursor *cursor = &merge->cursors.items[winner.run];

	if (unlikely(cursor->rest.at == cursor->rest.end) ? read_block(merge, cursor) :
							    pass_on(merge, cursor, winner.time))
		return -1;
	if (likely(cursor->rest.at != cursor->rest.end)) {
		uint64_t wait = bytes_get_number(&cursor->rest);

		if (likely(wait <= (uint64_t)(cursor->block_end - cursor->time) &&
			   cursor->rest.at != cursor->rest.end))
			cursor->time += (int64_t)wait;
		else if (skip_damage(merge, cursor))
			return -1;
	}
	tournament_update(&merge->tournament, next_time(cursor));
	return 0;
}

/* The ranks of a job mostly use the same types, in the same order. */
static const struct input_type *shared_types(struct file_merge *merge,
					     const struct event_input *input)
{
	struct map_key key = MAP_KEY(input->types.count, 0);
	const struct input_type *known;

	array_for_each(&input->types, type)
		key.low = key.low * 31 + (uintptr_t)type->layout;
	known = map_get(&merge->types, key);
	if (known && !memcmp(known, input->types.items, input->types.count * sizeof(*known)))
		return known;
	if (input->types.count)
		map_put(&merge->types, key, input->types.items);
	return input->types.items;
}

static bool add_files(struct file_merge *merge, const event_inputs_t *inputs)
{
	array_for_each(inputs, input) {
		struct merged_file *file = &merge->files[merge->file_count++];

		*file = (struct merged_file){ input, input->path ? -1 : input->fd };
		merge->bytes += (double)input->block_bytes;
		array_for_each(&input->tracks, track) {
			struct track_cursor *cursor = array_add(&merge->cursors);

			if (!cursor)
				return false;
			cursor->types = shared_types(merge, input);
			cursor->type_count = input->types.count;
			cursor->correction = input_correction(merge->decoder->job->sources, track);
			cursor->file = file;
			cursor->track = track;
			cursor->index = bytes_read(&track->index);
		}
	}
	return true;
}

static bool start_cursors(struct file_merge *merge)
{
	if (!tournament_create(&merge->tournament, merge->cursors.count))
		return false;
	for (size_t i = 0; i < merge->cursors.count; i++)
		tournament_enter(&merge->tournament, i, next_time(&merge->cursors.items[i]));
	tournament_start(&merge->tournament);
	return true;
}

static int run(struct file_merge *merge)
{
	while (merge->tournament.nodes[0].time != TOURNAMENT_OVER)
		if (step(merge, merge->tournament.nodes[0]))
			return -1;
	return 0;
}

/* A file with no process has nothing to cover. */
static bool are_covered(const struct file_merge *merge)
{
	bool any = false;

	for (size_t i = 0; i < merge->file_count; i++) {
		const struct event_input *input = merge->files[i].input;

		any |= input->covered;
		array_for_each(&input->tracks, track)
			array_for_each(&track->sources, source)
				if (!input->covered && source_is_traced(source))
					return false;
	}
	return any;
}

int decode_event_files(struct decoder *decoder)
{
	const struct decoder_job *job = decoder->job;
	struct file_merge merge = { decoder, .end = sources_end(job->sources) };
	int result;

	/* The other half is for those that the decoder inherits. */
	merge.spare_files = shortage_most_files() / 2;
	merge.files = calloc(job->spooled->count + job->digests->count + 1, sizeof(*merge.files));
	if (!merge.files || !add_files(&merge, job->spooled) || !add_files(&merge, job->digests) ||
	    !start_cursors(&merge))
		result = decoder_out_of_memory(decoder);
	else
		result = run(&merge);
	decoder->tallies.covered = !result && are_covered(&merge);
	map_clear(&merge.types, NULL);
	free(merge.files);
	free(merge.cursors.items);
	free(merge.tournament.nodes);
	return result;
}
