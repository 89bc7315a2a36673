// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/event_input.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "analyze/reader/decoder.h"
#include "analyze/reader/shortage.h"

/*
 * No writer comes near these. They keep a small damaged file from taking much memory, also if its
 * checksums are right. A directory or a section may be so many times the size of its whole file.
 */
#define MOST_EXPANSION 1024
#define MOST_CONTENT (1U << 30)
#define MOST_TYPES 1024

const char *input_name(const struct event_input *input)
{
	return input->path ?: "the temporary copy of the events";
}

enum input_status input_failure(const struct event_input *input, struct error *error)
{
	bool shortage = is_shortage(errno);

	error_errno(error, "cannot read %s", input_name(input));
	return shortage ? INPUT_FAILED : INPUT_DAMAGED;
}

enum input_status input_damaged(const struct event_input *input, struct error *error)
{
	error_set(error, "%s is truncated or damaged, and cannot be read", input_name(input));
	return INPUT_DAMAGED;
}

enum input_status input_out_of_memory(struct error *error)
{
	error_set(error, "out of memory");
	return INPUT_FAILED;
}

static enum input_status read_at(const struct event_input *input, int fd, uint64_t offset, void *to,
				 size_t size, struct error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)to + done, size - done, input->base + offset + done));

		if (got <= 0)
			return got ? input_failure(input, error) : input_damaged(input, error);
		done += got;
	}
	return INPUT_READ;
}

static enum input_status read_frame(const struct event_input *input, int fd, uint64_t offset,
				    uint64_t size, uint64_t most, struct input_context *context,
				    struct bytes *content, struct error *error)
{
	enum input_status status;
	uint64_t expanded;
	uint8_t *frame;

	content->size = 0;
	if (offset > input->size || size > input->size - offset || size > 2 * most)
		return input_damaged(input, error);
	frame = bytes_reserve(&context->frame, size);
	if (!frame || (!context->zstd && !(context->zstd = ZSTD_createDCtx())))
		return input_out_of_memory(error);
	status = read_at(input, fd, offset, frame, size, error);
	if (status)
		return status;
	expanded = ZSTD_getFrameContentSize(frame, size);
	if (expanded > most)
		return input_damaged(input, error);
	if (!bytes_reserve(content, expanded))
		return input_out_of_memory(error);
	if (ZSTD_decompressDCtx(context->zstd, content->data, expanded, frame, size) != expanded)
		return input_damaged(input, error);
	content->size = expanded;
	return INPUT_READ;
}

enum input_status input_read_block(const struct event_input *input, int fd,
				   const struct input_block *block, struct input_context *context,
				   struct bytes *content, struct error *error)
{
	return read_frame(input, fd, block->offset, block->size, EVENT_FILE_MOST_PER_BLOCK, context,
			  content, error);
}

enum input_status input_read_section(const struct event_input *input, int fd,
				     const struct input_section *section,
				     struct input_context *context, struct bytes *content,
				     struct error *error)
{
	uint64_t most = MIN(input->size, MOST_CONTENT / MOST_EXPANSION) * MOST_EXPANSION;

	return read_frame(input, fd, section->offset, section->size, most, context, content, error);
}

bool input_next_block(struct bytes_cursor *index, struct input_block *block)
{
	uint64_t wait, duration;

	if (index->at == index->end)
		return false;
	block->offset += block->size + bytes_get_number(index);
	block->size = bytes_get_number(index);
	wait = bytes_get_number(index);
	duration = bytes_get_number(index);
	index->failed |= __builtin_add_overflow(block->end, wait, &block->begin) ||
			 __builtin_add_overflow(block->begin, duration, &block->end);
	return !index->failed;
}

bool input_next_entry(struct bytes_cursor *directory, const char **name,
		      struct bytes_cursor *content)
{
	size_t size;

	if (directory->at == directory->end)
		return false;
	*name = bytes_get_text(directory);
	size = bytes_get_count(directory);
	*content = (struct bytes_cursor){ directory->at, directory->at + size };
	bytes_get(directory, size);
	return !directory->failed;
}

/* Each of these returns false when out of memory, and marks a damaged entry as failed. */

static bool take_type(struct event_input *input, struct input_context *context,
		      struct bytes_cursor *entry)
{
	const struct event_layout *layout =
		layout_find(&context->layouts, entry->at, entry->end - entry->at);
	struct input_type *type = layout ? array_add(&input->types) : NULL;

	entry->failed = (!layout && errno == EINVAL) || input->types.count > MOST_TYPES;
	if (!type)
		return entry->failed;
	*type = (struct input_type){ layout, input->previous_size };
	input->previous_size += roundup(layout->size, sizeof(uint64_t));
	return true;
}

static const bool *find_records(struct input_context *context, const char *names)
{
	const char *kept = sources_name(context->sources, names);
	struct map_key key = MAP_KEY(0, (uintptr_t)kept);
	bool *records = map_get(&context->records, key);

	if (records || !kept)
		return records;
	records = map_obtain(&context->records, key, EV_TYPES * sizeof(*records));
	if (records)
		metadata_parse_records(names, records);
	return records;
}

static bool take_source(struct input_track *track, struct sources *sources,
			struct bytes_cursor *entry)
{
	struct event_source *source = array_add(&track->sources);
	uint64_t pid = bytes_get_number(entry);

	if (!source)
		return false;
	source->pid = pid;
	source->pid_ns = bytes_get_number(entry);
	source->provider = sources_name(sources, bytes_get_text(entry));
	source->device = sources_name(sources, bytes_get_text(entry));
	if (!source->provider || !source->device)
		return false;
	entry->failed |= pid > DECODER_PID_LIMIT || strlen(source->provider) >= EV_STRING_SIZE ||
			 strlen(source->device) >= DECODER_DEVICE_SIZE;
	return true;
}

/* Blocks do not overlap, so together they are smaller than their file. */
static bool check_index(struct event_input *input, const struct input_track *track)
{
	struct bytes_cursor index = bytes_read(&track->index);

	for (struct input_block block = {}; input_next_block(&index, &block);) {
		if (!block.size || block.size > input->size - input->block_bytes)
			return false;
		input->block_bytes += block.size;
	}
	return !index.failed;
}

static bool take_host(struct event_input *input, struct input_context *context,
		      struct bytes_cursor *entry)
{
	struct input_track *track = array_add(&input->tracks);
	size_t size;

	if (!track)
		return false;
	track->machine.name = sources_name(context->sources, bytes_get_text(entry));
	track->machine.boot = sources_name(context->sources, bytes_get_text(entry));
	track->machine.offset = bytes_get_signed(entry);
	track->machine.begin = bytes_get_signed(entry);
	track->machine.end = bytes_get_signed(entry);
	track->records = find_records(context, bytes_get_text(entry));
	for (size_t left = bytes_get_count(entry); left && !entry->failed; left--)
		if (!take_source(track, context->sources, entry))
			return false;
	size = bytes_get_count(entry);
	bytes_put(&track->index, bytes_get(entry, size), size);
	entry->failed |= !check_index(input, track);
	return track->machine.name && track->machine.boot && track->records && !track->index.failed;
}

static bool take_section(struct event_input *input, struct input_context *context,
			 struct bytes_cursor *entry)
{
	struct input_section *section = array_add(&input->sections);

	if (!section)
		return false;
	section->name = sources_name(context->sources, bytes_get_text(entry));
	section->offset = bytes_get_number(entry);
	section->size = bytes_get_number(entry);
	return section->name;
}

static enum input_status take_entries(struct event_input *input, struct input_context *context,
				      struct error *error)
{
	struct bytes_cursor directory = bytes_read(&context->directory), entry;
	const char *name;

	while (input_next_entry(&directory, &name, &entry)) {
		if ((!strcmp(name, "type") && !take_type(input, context, &entry)) ||
		    (!strcmp(name, "host") && !take_host(input, context, &entry)) ||
		    (!strcmp(name, "section") && !take_section(input, context, &entry)))
			return input_out_of_memory(error);
		if (entry.failed)
			return input_damaged(input, error);
	}
	return directory.failed ? input_damaged(input, error) : INPUT_READ;
}

static enum input_status check_header(const struct event_input *input, int fd, struct error *error)
{
	uint8_t header[EVENT_FILE_HEADER_SIZE];
	enum input_status status = read_at(input, fd, 0, header, sizeof(header), error);

	if (status)
		return status;
	if (memcmp(header, EVENT_FILE_MAGIC, EVENT_FILE_MAGIC_SIZE) != 0 ||
	    !header[EVENT_FILE_MAGIC_SIZE] ||
	    input->size < EVENT_FILE_HEADER_SIZE + EVENT_FILE_TRAILER_SIZE)
		return input_damaged(input, error);
	if (header[EVENT_FILE_MAGIC_SIZE] <= EVENT_FILE_VERSION)
		return INPUT_READ;
	error_set(error,
		  "%s is a digest of version %u, and this ibvtrace reads up to version %d; "
		  "use a newer ibvtrace",
		  input_name(input), header[EVENT_FILE_MAGIC_SIZE], EVENT_FILE_VERSION);
	return INPUT_FAILED;
}

enum input_status input_load(struct event_input *input, int fd, struct input_context *context,
			     struct error *error)
{
	uint64_t end = input->size - EVENT_FILE_TRAILER_SIZE, size;
	uint8_t trailer[EVENT_FILE_TRAILER_SIZE];
	enum input_status status = check_header(input, fd, error) ?:
					   read_at(input, fd, end, trailer, sizeof(trailer), error);

	if (status)
		return status;
	if (memcmp(trailer + sizeof(size), EVENT_FILE_MAGIC, EVENT_FILE_MAGIC_SIZE) != 0)
		return input_damaged(input, error);
	memcpy(&size, trailer, sizeof(size));
	size = le64toh(size);
	return input_read_section(input, fd, &(struct input_section){ NULL, end - size, size }, context, &context->directory, error) ?:
		       take_entries(input, context, error);
}

bool input_has_magic(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[EVENT_FILE_MAGIC_SIZE];
	bool found;

	if (fd < 0)
		return false;
	found = read(fd, magic, sizeof(magic)) == sizeof(magic) &&
		!memcmp(magic, EVENT_FILE_MAGIC, sizeof(magic));
	close(fd);
	return found;
}

void input_free(struct event_input *input)
{
	array_for_each(&input->tracks, track) {
		free(track->sources.items);
		free(track->index.data);
	}
	free(input->tracks.items);
	free(input->types.items);
	free(input->sections.items);
	free(input->path);
}

void input_context_free(struct input_context *context)
{
	map_clear(&context->layouts, free);
	map_clear(&context->records, free);
	ZSTD_freeDCtx(context->zstd);
	free(context->frame.data);
	free(context->directory.data);
}
