// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What makes an event file a digest: the entries of its directory that tell of the traces behind
 * it. This file writes those, and takes them in when a reader is opened.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/reader/event_writer.h"
#include "analyze/reader/reader_private.h"
#include "analyze/reader/streams.h"
#include "analyze/reader/totals.h"

/* Rotated chunks overlap a little, as their streams are cut one after another. */
#define HARMLESS_OVERLAP 0.01

static void put_totals(const struct reader_totals *read, const struct reader_totals *written,
		       struct bytes *entry)
{
	bytes_put_number(entry, read->covered);
	bytes_put_number(entry, read->lost_is_lower_bound);
	bytes_put_signed(entry, (int64_t)(read->lost - written->lost));
	bytes_put_signed(entry, (int64_t)(read->missing - written->missing));
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		if (read->causes >> cause & 1)
			bytes_put_text(entry, layout_cause_name(cause));
	bytes_put_text(entry, "");
	for (int type = 0; type < EV_TYPES; type++) {
		if (read->by_type[type] == written->by_type[type])
			continue;
		bytes_put_text(entry, ev_infos[type].name);
		bytes_put_signed(entry, (int64_t)(read->by_type[type] - written->by_type[type]));
	}
	bytes_put_text(entry, "");
}

static void get_totals(struct bytes_cursor *entry, struct reader_totals *omitted)
{
	const char *name;

	omitted->covered = bytes_get_number(entry);
	omitted->lost_is_lower_bound = bytes_get_number(entry);
	omitted->lost = bytes_get_signed(entry);
	omitted->missing = bytes_get_signed(entry);
	while (*(name = bytes_get_text(entry)))
		omitted->causes |= 1U << layout_cause_named(name);
	while (*(name = bytes_get_text(entry))) {
		enum ev_type type = ev_type_named(name);
		uint64_t count = bytes_get_signed(entry);

		if (type == EV_TYPES)
			continue;
		omitted->by_type[type] += count;
		omitted->events += count;
	}
}

int event_writer_finish(struct event_writer *writer, const struct reader *reader,
			struct error *error)
{
	struct bytes entry = {};

	for (uint32_t i = 0; i < reader_host_count(reader); i++)
		event_writer_add_host(writer, &reader->sources, i);
	put_totals(&reader->totals, event_writer_totals(writer), &entry);
	event_writer_add_entry(writer, "totals", &entry);
	array_for_each(&reader->notices.list, notice) {
		if (notice->kind == READER_NO_VERBS_EVENTS)
			continue;
		entry.size = 0;
		bytes_put_text(&entry, notice->kind == READER_TRUNCATED ? "truncated" : "damaged");
		bytes_put_text(&entry, notice->text);
		event_writer_add_entry(writer, "notice", &entry);
	}
	array_for_each(&reader->digests.spans, span) {
		entry.size = 0;
		bytes_put_number(&entry, (*span)->id);
		bytes_put_number(&entry, (*span)->begin);
		bytes_put_number(&entry, (*span)->end);
		event_writer_add_entry(writer, "trace", &entry);
	}
	free(entry.data);
	return event_writer_close(writer) ? error_errno(error, "cannot write the digest") : 0;
}

static bool add_span(struct digests *digests, struct trace_span span)
{
	struct trace_span *kept = malloc(sizeof(*kept));
	struct trace_span **listed = kept ? array_add(&digests->spans) : NULL;

	if (!listed) {
		free(kept);
		return false;
	}
	span.next = map_get(&digests->spans_by_id, MAP_KEY(0, span.id));
	*kept = span;
	*listed = kept;
	return map_put(&digests->spans_by_id, MAP_KEY(0, span.id), kept);
}

static struct trace_span get_span(struct bytes_cursor *entry, const char *path)
{
	struct trace_span span = { .id = bytes_get_number(entry), .path = path };

	span.begin = bytes_get_number(entry);
	span.end = bytes_get_number(entry);
	return span;
}

/* How much of a digest is in the inputs before it. */
struct overlap {
	size_t spans;
	size_t contained;
	const char *other; /* an input that has some of it */
};

static void compare_span(const struct digests *digests, struct trace_span span,
			 struct overlap *overlap)
{
	const struct trace_span *other = map_get(&digests->spans_by_id, MAP_KEY(0, span.id));

	overlap->spans++;
	for (; other; other = other->next) {
		uint64_t begin = MAX(span.begin, other->begin), end = MIN(span.end, other->end);
		uint64_t shorter = MIN(span.end - span.begin, other->end - other->begin);
		bool contained = begin == span.begin && end == span.end;

		if (contained ||
		    (begin < end && (double)(end - begin) > HARMLESS_OVERLAP * (double)shorter))
			overlap->other = other->path;
		if (contained) {
			overlap->contained++;
			return;
		}
	}
}

/* Looks at the directory that was loaded last. Returns false if it is damaged. */
static bool examine(const struct reader *reader, struct reader_totals *omitted,
		    struct overlap *overlap)
{
	struct bytes_cursor directory = bytes_read(&reader->context.directory), entry;
	const char *name;

	while (input_next_entry(&directory, &name, &entry)) {
		if (!strcmp(name, "totals"))
			get_totals(&entry, omitted);
		else if (!strcmp(name, "trace"))
			compare_span(&reader->digests, get_span(&entry, NULL), overlap);
		if (entry.failed)
			return false;
	}
	return true;
}

/* Takes over `input`, whose directory was loaded last. Returns false when out of memory. */
static bool admit(struct reader *reader, struct event_input *loaded)
{
	struct bytes_cursor directory = bytes_read(&reader->context.directory), entry;
	struct event_input *input = array_add(&reader->digests.inputs);
	const char *name;

	if (!input)
		return false;
	*input = *loaded;
	*loaded = (struct event_input){};
	array_for_each(&input->tracks, track) {
		int index = sources_add_machine(&reader->sources, track->machine, track->records,
						&track->shift);

		if (index < 0)
			return false;
		track->host_index = index;
	}
	while (input_next_entry(&directory, &name, &entry)) {
		if (!strcmp(name, "notice")) {
			bool truncated = !strcmp(bytes_get_text(&entry), "truncated");

			notices_add(&reader->notices, truncated ? READER_TRUNCATED : READER_DAMAGED,
				    "when %s was made, %s", input->path, bytes_get_text(&entry));
		} else if (!strcmp(name, "trace") &&
			   !add_span(&reader->digests, get_span(&entry, input->path))) {
			return false;
		}
	}
	return true;
}

static enum input_status load(struct reader *reader, struct event_input *input, struct error *error)
{
	int fd = open(input->path, O_RDONLY | O_CLOEXEC);
	enum input_status result;
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		result = input_failure(input, error);
	} else {
		input->size = status.st_size;
		result = input_load(input, fd, &reader->context, error);
	}
	if (fd >= 0)
		close(fd);
	return result;
}

static enum input_status open_digest(struct reader *reader, struct event_input *input,
				     struct error *error)
{
	enum input_status status = load(reader, input, error);
	struct reader_totals omitted = {};
	struct overlap overlap = {};

	if (status)
		return status;
	if (!examine(reader, &omitted, &overlap))
		return input_damaged(input, error);
	if (overlap.spans && overlap.contained == overlap.spans)
		return INPUT_READ;
	if (overlap.other) {
		error_set(error, "%s and %s have some events in common; name only one of them",
			  overlap.other, input->path);
		return INPUT_FAILED;
	}
	input->covered = omitted.covered;
	totals_add(&reader->digests.omitted, &omitted);
	return admit(reader, input) ? INPUT_READ : input_out_of_memory(error);
}

int digests_open(struct reader *reader, struct error *error)
{
	const struct catalog *catalog = &reader->catalog;

	array_for_each(&catalog->traces, trace) {
		const struct metadata *metadata = &trace->metadata;
		uint64_t id =
			map_hash_text(metadata->uuid) * 31 + map_hash_text(metadata->host ?: "");

		if (metadata->uuid[0] && trace->end &&
		    !add_span(&reader->digests,
			      (struct trace_span){ id, trace->begin, trace->end, trace->path }))
			return error_set(error, "out of memory");
	}
	for (size_t i = 0; i < catalog->digests.count; i++) {
		struct event_input input = { strdup(catalog->digests.items[i]) };
		enum input_status status = input.path ? open_digest(reader, &input, error) :
							input_out_of_memory(error);

		input_free(&input);
		if (status == INPUT_FAILED)
			return -1;
		if (status == INPUT_DAMAGED)
			notices_add(&reader->notices, READER_DAMAGED, "%s", error->text);
		reader_options_progress(&reader->options, "Opening",
					(double)i / (double)catalog->digests.count);
	}
	/* If nothing can be read, the last digest's error is the reason. */
	return catalog->traces.count || reader->digests.inputs.count || !catalog->digests.count ?
		       0 :
		       -1;
}

void digests_free(struct digests *digests)
{
	array_for_each(&digests->inputs, input)
		input_free(input);
	array_for_each(&digests->spans, span)
		free(*span);
	free(digests->inputs.items);
	free(digests->spans.items);
	map_clear(&digests->spans_by_id, NULL);
}

size_t reader_digest_count(const struct reader *reader)
{
	return reader->digests.inputs.count;
}

const char *reader_digest_path(const struct reader *reader, size_t digest)
{
	return reader->digests.inputs.items[digest].path;
}

uint32_t reader_digest_host_count(const struct reader *reader, size_t digest)
{
	return reader->digests.inputs.items[digest].tracks.count;
}

uint32_t reader_digest_host(const struct reader *reader, size_t digest, uint32_t host)
{
	return reader->digests.inputs.items[digest].tracks.items[host].host_index;
}

int64_t reader_digest_time(const struct reader *reader, size_t digest, uint32_t host, int64_t time)
{
	struct time_correction correction = input_correction(
		&reader->sources, &reader->digests.inputs.items[digest].tracks.items[host]);

	return time_corrected(&correction, time);
}

int reader_digest_section(struct reader *reader, size_t digest, const char *name,
			  struct bytes *content, struct error *error)
{
	const struct event_input *input = &reader->digests.inputs.items[digest];

	content->size = 0;
	array_for_each(&input->sections, section) {
		enum input_status status;
		int fd;

		if (strcmp(section->name, name) != 0)
			continue;
		fd = open(input->path, O_RDONLY | O_CLOEXEC);
		status = fd < 0 ? input_failure(input, error) :
				  input_read_section(input, fd, section, &reader->context, content,
						     error);
		if (fd >= 0)
			close(fd);
		if (status == INPUT_DAMAGED)
			notices_add(&reader->notices, READER_DAMAGED, STREAMS_DAMAGED, input->path);
		return status == INPUT_FAILED ? -1 : status == INPUT_READ;
	}
	return 0;
}
