// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each host has a track of its own, because a later correction of the clocks changes the order
 * between hosts, and never within one. A track is a series of blocks. Each block is one zstd frame
 * with a checksum, and is decoded without the others, so damage costs only that block. The
 * directory at the file's end says where the blocks are.
 */
#include "analyze/reader/event_writer.h"

#include <endian.h>
#include <errno.h>
#include <sys/param.h>
#include <zstd.h>

#include "analyze/reader/event_layout.h"
#include "analyze/reader/totals.h"

#define DIGEST_BLOCK_SIZE (4 << 10)
#define COMPRESSION_LEVEL 1
/* The type, the source and the time. */
#define MOST_PER_HEAD ((size_t)3 * BYTES_MOST_PER_NUMBER)

struct written_type {
	const struct event_layout *layout; /* NULL until it is used */
	size_t number;
	size_t offset; /* in a track's `previous` */
};

struct written_track {
	struct bytes block;
	struct bytes previous; /* the block's latest event of each type */
	int64_t begin; /* of the block */
	int64_t time; /* of the latest record */
	size_t source; /* of the block's latest event */
	ARRAY(struct event_gap) gaps; /* they wait for the next event's time */

	struct bytes sources;
	size_t source_count;
	struct bytes index; /* of the blocks */
	uint64_t indexed_offset;
	int64_t indexed_time;
};

struct event_writer {
	FILE *out;
	uint64_t offset;
	int failure; /* an errno value */
	size_t block_size;
	ZSTD_CCtx *zstd;
	struct bytes frame;
	struct bytes directory;

	struct map layouts;
	struct written_type types[LAYOUT_GAP + 1];
	size_t type_count;
	size_t previous_size;
	ARRAY(struct written_track *) tracks; /* by host */
	ARRAY(size_t) source_numbers; /* by the source's index; in its track, from 1 */
	struct reader_totals totals;
};

static int fail(struct event_writer *writer, int cause)
{
	writer->failure = writer->failure ?: cause;
	return -1;
}

static void write_out(struct event_writer *writer, const void *data, size_t size)
{
	if (!writer->failure && fwrite(data, 1, size, writer->out) != size)
		fail(writer, errno ?: EIO);
	writer->offset += size;
}

/* Returns the frame's size. */
static size_t write_frame(struct event_writer *writer, const struct bytes *content)
{
	size_t most = ZSTD_compressBound(content->size), size;
	uint8_t *frame = bytes_reserve(&writer->frame, most);

	size = frame ? ZSTD_compress2(writer->zstd, frame, most, content->data, content->size) : 0;
	if (!frame || content->failed || ZSTD_isError(size)) {
		fail(writer, ENOMEM);
		return 0;
	}
	write_out(writer, frame, size);
	return size;
}

struct event_writer *event_writer_create(FILE *out)
{
	struct event_writer *writer = calloc(1, sizeof(*writer));

	if (!writer || !(writer->zstd = ZSTD_createCCtx())) {
		free(writer);
		return NULL;
	}
	writer->out = out;
	writer->block_size = DIGEST_BLOCK_SIZE;
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	write_out(writer, EVENT_FILE_MAGIC, EVENT_FILE_MAGIC_SIZE);
	write_out(writer, &(uint8_t){ EVENT_FILE_VERSION }, 1);
	return writer;
}

void event_writer_free(struct event_writer *writer)
{
	if (!writer)
		return;
	array_for_each(&writer->tracks, listed) {
		struct written_track *track = *listed;

		if (!track)
			continue;
		free(track->block.data);
		free(track->previous.data);
		free(track->gaps.items);
		free(track->sources.data);
		free(track->index.data);
		free(track);
	}
	ZSTD_freeCCtx(writer->zstd);
	map_clear(&writer->layouts, free);
	free(writer->frame.data);
	free(writer->directory.data);
	free(writer->tracks.items);
	free(writer->source_numbers.items);
	free(writer);
}

void event_writer_set_block_size(struct event_writer *writer, size_t size)
{
	writer->block_size = size;
}

const struct reader_totals *event_writer_totals(const struct event_writer *writer)
{
	return &writer->totals;
}

void event_writer_add_entry(struct event_writer *writer, const char *name,
			    const struct bytes *content)
{
	bytes_put_text(&writer->directory, name);
	bytes_put_number(&writer->directory, content->size);
	bytes_put(&writer->directory, content->data, content->size);
	writer->directory.failed |= content->failed;
}

static struct written_track *find_track(struct event_writer *writer, uint32_t host)
{
	struct written_track **track;

	while (writer->tracks.count <= host)
		if (!array_add(&writer->tracks))
			return NULL;
	track = &writer->tracks.items[host];
	return *track ?: (*track = calloc(1, sizeof(**track)));
}

static COLD int add_type(struct event_writer *writer, unsigned int type)
{
	struct written_type *added = &writer->types[type];
	struct bytes description = {};

	layout_describe(type, &description);
	if (!description.failed)
		added->layout = layout_find(&writer->layouts, description.data, description.size);
	event_writer_add_entry(writer, "type", &description);
	free(description.data);
	if (!added->layout)
		return fail(writer, ENOMEM);
	if (added->layout->type != type)
		return fail(writer, EINVAL);
	added->number = writer->type_count++;
	added->offset = writer->previous_size;
	writer->previous_size += roundup(added->layout->size, sizeof(uint64_t));
	return 0;
}

/* Returns 0 when out of memory. */
static size_t number_source(struct event_writer *writer, struct written_track *track,
			    const struct event_source *source)
{
	size_t *number;

	while (writer->source_numbers.count <= source->index)
		if (!array_add(&writer->source_numbers))
			return 0;
	number = &writer->source_numbers.items[source->index];
	if (likely(*number))
		return *number;
	bytes_put_number(&track->sources, source->pid);
	bytes_put_number(&track->sources, source->pid_ns);
	bytes_put_text(&track->sources, source->provider);
	bytes_put_text(&track->sources, source->device);
	return *number = ++track->source_count;
}

static void end_block(struct event_writer *writer, struct written_track *track)
{
	uint64_t offset = writer->offset;

	if (!track->block.size)
		return;
	bytes_put_number(&track->index, offset - track->indexed_offset);
	bytes_put_number(&track->index, write_frame(writer, &track->block));
	bytes_put_number(&track->index, track->begin - track->indexed_time);
	bytes_put_number(&track->index, track->time - track->begin);
	track->indexed_offset = writer->offset;
	track->indexed_time = track->time;
	track->block.size = track->previous.size = track->source = 0;
}

/* Gives the track a zeroed previous event of each type that it lacks one of. */
static COLD int widen_previous(struct event_writer *writer, struct written_track *track)
{
	size_t more = writer->previous_size - track->previous.size;
	uint8_t *at = bytes_reserve(&track->previous, more);

	if (!at)
		return fail(writer, ENOMEM);
	memset(at, 0, more);
	track->previous.size += more;
	return 0;
}

static int add_record(struct event_writer *writer, struct written_track *track, unsigned int type,
		      size_t source, int64_t time, const void *fields)
{
	const struct written_type *known = &writer->types[type];
	uint8_t *at;

	if (unlikely(writer->failure) || (unlikely(!known->layout) && add_type(writer, type)) ||
	    (unlikely(track->previous.size < writer->previous_size) &&
	     widen_previous(writer, track)))
		return -1;
	at = bytes_reserve(&track->block, MOST_PER_HEAD + known->layout->most);
	if (unlikely(!at))
		return fail(writer, ENOMEM);
	time = MAX(time, track->time);
	if (unlikely(!track->block.size))
		track->begin = track->time = time;
	at = bytes_encode(at, time - track->time);
	at = bytes_encode(at, known->number << 1 | (source != track->source));
	if (source != track->source)
		at = bytes_encode(at, source);
	at = layout_encode(known->layout, fields, track->previous.data + known->offset, at);
	track->time = time;
	track->source = source;
	track->block.size = at - track->block.data;
	if (unlikely(track->block.size >= writer->block_size))
		end_block(writer, track);
	return writer->failure ? -1 : 0;
}

/* Each goes as near to its beginning as it can without passing an event. */
static void place_gaps(struct event_writer *writer, struct written_track *track, int64_t next)
{
	array_for_each(&track->gaps, gap) {
		int64_t time = MAX(track->time, MIN(gap->begin, next));
		struct stored_gap stored;

		layout_store_gap(gap, time, &stored);
		add_record(writer, track, LAYOUT_GAP, track->source, time, &stored);
	}
	track->gaps.count = 0;
}

int event_writer_add_event(struct event_writer *writer, const struct event *event)
{
	struct written_track *track = find_track(writer, event->source->host_index);
	size_t source = track ? number_source(writer, track, event->source) : 0;

	if (unlikely(!source))
		return fail(writer, ENOMEM);
	if (unlikely(track->gaps.count))
		place_gaps(writer, track, event->time);
	writer->totals.events++;
	writer->totals.by_type[event->type]++;
	return add_record(writer, track, event->type, source, event->time, &event->as);
}

int event_writer_add_gap(struct event_writer *writer, const struct event_gap *gap)
{
	struct written_track *track = find_track(writer, gap->host_index);
	struct event_gap *kept = track ? array_add(&track->gaps) : NULL;

	if (!kept)
		return fail(writer, ENOMEM);
	*kept = *gap;
	totals_count_gap(&writer->totals, gap);
	return writer->failure ? -1 : 0;
}

int event_writer_add_section(struct event_writer *writer, const char *name,
			     const struct bytes *content)
{
	struct bytes entry = {};

	bytes_put_text(&entry, name);
	bytes_put_number(&entry, writer->offset);
	bytes_put_number(&entry, write_frame(writer, content));
	event_writer_add_entry(writer, "section", &entry);
	free(entry.data);
	return writer->failure ? -1 : 0;
}

static void describe_host(const struct source_host *host, struct bytes *entry)
{
	bytes_put_text(entry, host->machine.name ?: host->name);
	bytes_put_text(entry, host->machine.boot ?: "");
	bytes_put_signed(entry, host->machine.offset);
	bytes_put_signed(entry, host->machine.begin);
	bytes_put_signed(entry, host->machine.end);
	for (int type = 0; type < EV_TYPES; type++) {
		if (!host->records[type])
			continue;
		bytes_put(entry, ev_infos[type].name, strlen(ev_infos[type].name));
		bytes_put(entry, " ", 1);
	}
	bytes_put_text(entry, "");
}

void event_writer_add_host(struct event_writer *writer, const struct sources *sources,
			   uint32_t index)
{
	struct written_track *track = find_track(writer, index);
	struct bytes entry = {};

	if (!track) {
		fail(writer, ENOMEM);
		return;
	}
	place_gaps(writer, track, INT64_MAX);
	end_block(writer, track);
	describe_host(&sources->hosts.items[index], &entry);
	bytes_put_number(&entry, track->source_count);
	bytes_put(&entry, track->sources.data, track->sources.size);
	bytes_put_number(&entry, track->index.size);
	bytes_put(&entry, track->index.data, track->index.size);
	entry.failed |= track->sources.failed || track->index.failed;
	event_writer_add_entry(writer, "host", &entry);
	free(entry.data);
}

int event_writer_close(struct event_writer *writer)
{
	uint64_t size = htole64(write_frame(writer, &writer->directory));

	write_out(writer, &size, sizeof(size));
	write_out(writer, EVENT_FILE_MAGIC, EVENT_FILE_MAGIC_SIZE);
	if (!writer->failure && fflush(writer->out))
		fail(writer, errno);
	errno = writer->failure;
	return writer->failure ? -1 : 0;
}
