// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/parts.h"

#include <sys/param.h>

#include "analyze/reader/shortage.h"
#include "analyze/reader/streams.h"

#define PROCESSES_PER_PART 4

/* A decoder; libbabeltrace2's form of a trace's metadata; and the most that it maps of a stream. */
#define DECODER_BYTES (6U << 20)
#define BYTES_PER_METADATA_BYTE 55
#define STREAM_BYTES (8U << 20)
/* The reorder window, unless the traffic is very fast. */
#define WINDOW_BYTES (16U << 20)
#define MOST_FILES 512

#define NS_PER_METADATA_BYTE 200
#define NS_PER_EVENT_BYTE 5
#define NS_PER_PACKED_BYTE 4
#define WORTHWHILE_NS (400 * NS_PER_MS)

/* The traces of one recording on one host. */
struct recorded_session {
	size_t first; /* trace */
	bool indivisible;
	size_t processes;
	size_t part; /* the latest */
};

static bool is_of_one_process(const struct catalog_trace *trace)
{
	return trace->metadata.per_process && trace->metadata.pid;
}

static bool has_only_marks(const struct catalog_trace *trace)
{
	array_for_each(&trace->metadata.channels, channel)
		if (channel->classes != READER_CLASS(HOST))
			return false;
	return true;
}

static struct map_key session_key(const struct catalog_trace *trace)
{
	return MAP_KEY(trace->metadata.recording, trace->host_index);
}

static struct map_key process_key(const struct catalog_trace *trace, uint32_t pid)
{
	return MAP_KEY(trace->metadata.recording, (uint64_t)trace->host_index << 32 | pid);
}

static bool is_of_session(const struct catalog_trace *trace)
{
	return trace->metadata.channels.count && trace->metadata.recording;
}

static bool find_sessions(const struct catalog *catalog, struct map *sessions)
{
	array_for_each(&catalog->traces, trace) {
		bool known = map_get(sessions, session_key(trace));
		struct recorded_session *session;

		if (!is_of_session(trace))
			continue;
		session = map_obtain(sessions, session_key(trace), sizeof(*session));
		if (!session)
			return false;
		if (!known)
			session->first = session->part = trace->number;
		session->indivisible |= !is_of_one_process(trace) && !has_only_marks(trace);
	}
	return true;
}

/* A process that calls exec() has another trace, and a mark does not say which it is about. */
static bool place_trace(struct catalog *catalog, struct catalog_trace *trace,
			struct recorded_session *session)
{
	struct map_key key = process_key(trace, trace->metadata.pid);
	const struct catalog_trace *earlier = map_get(&catalog->processes, key);

	if (session->indivisible || !is_of_one_process(trace)) {
		trace->part = session->first;
		return true;
	}
	if (!earlier && session->processes && !(session->processes % PROCESSES_PER_PART))
		session->part = trace->number;
	session->processes += !earlier;
	trace->part = earlier ? earlier->part : session->part;
	return map_put(&catalog->processes, key, trace);
}

int parts_divide(struct catalog *catalog)
{
	struct map sessions = {};
	bool done = find_sessions(catalog, &sessions);

	array_for_each(&catalog->traces, trace) {
		trace->part = trace->number;
		if (done && is_of_session(trace))
			done = place_trace(catalog, trace, map_get(&sessions, session_key(trace)));
	}
	map_clear(&sessions, free);
	return done ? 0 : -1;
}

static bool add_copy(struct catalog *part, const struct catalog_trace *trace)
{
	struct catalog_trace *copy;

	array_for_each(&part->traces, listed)
		if (listed->number == trace->number)
			return true;
	copy = array_add(&part->traces);
	if (copy)
		*copy = *trace;
	return copy;
}

static int by_number(const void *a, const void *b)
{
	size_t one = ((const struct catalog_trace *)a)->number;
	size_t other = ((const struct catalog_trace *)b)->number;

	return (one > other) - (one < other);
}

static void free_list(void *list)
{
	free(((struct catalog *)list)->traces.items);
	free(list);
}

/* `marks` gets a catalog of such traces for each session. */
static bool list_traces(const struct catalog *whole, struct catalog *parts, struct map *marks)
{
	array_for_each(&whole->traces, trace) {
		struct catalog *list;

		if (!trace->metadata.channels.count)
			continue;
		if (!add_copy(&parts[trace->part], trace))
			return false;
		if (!is_of_session(trace) || is_of_one_process(trace) || !has_only_marks(trace))
			continue;
		list = map_obtain(marks, session_key(trace), sizeof(*list));
		if (!list || !add_copy(list, trace))
			return false;
	}
	return true;
}

static bool lend_marks(const struct catalog *whole, struct catalog *parts, const struct map *marks)
{
	array_for_each(&whole->traces, trace) {
		const struct catalog *list = map_get(marks, session_key(trace));

		if (!list || !is_of_session(trace))
			continue;
		array_for_each(&list->traces, lent)
			if (!add_copy(&parts[trace->part], lent))
				return false;
	}
	return true;
}

int parts_list(const struct catalog *whole, struct catalog *parts)
{
	struct map marks = {};
	bool done = list_traces(whole, parts, &marks) && lend_marks(whole, parts, &marks);

	map_clear(&marks, free_list);
	for (size_t i = 0; i < whole->traces.count; i++) {
		parts[i].whole = whole;
		parts[i].part = i;
		if (parts[i].traces.count)
			qsort(parts[i].traces.items, parts[i].traces.count,
			      sizeof(struct catalog_trace), by_number);
	}
	return done ? 0 : -1;
}

void parts_join(struct catalog *catalog, size_t trace, size_t other)
{
	size_t one = catalog->traces.items[trace].part, another = catalog->traces.items[other].part;

	array_for_each(&catalog->traces, listed)
		if (listed->part == MAX(one, another))
			listed->part = MIN(one, another);
}

bool part_has_process(const struct catalog *part, const struct catalog_trace *marks, uint32_t pid)
{
	const struct catalog_trace *own;

	if (!part->whole)
		return true;
	own = map_get(&part->whole->processes, process_key(marks, pid));
	return (own ?: marks)->part == part->part;
}

struct decoding_cost parts_cost(const struct catalog *catalog)
{
	struct decoding_cost cost = { DECODER_BYTES };
	uint64_t packed = 0;

	array_for_each(&catalog->traces, trace) {
		if (!trace->end)
			continue;
		cost.memory += trace->metadata.text_size * BYTES_PER_METADATA_BYTE;
		cost.library_ns += trace->metadata.text_size * NS_PER_METADATA_BYTE;
		array_for_each(&trace->streams, stream) {
			if (streams_is_idle(stream))
				continue;
			cost.files++;
			cost.memory += MIN(stream->bytes, STREAM_BYTES);
			if (stream->classes & READER_CLASS(PACKED))
				packed += stream->bytes;
			else
				cost.library_ns += stream->bytes * NS_PER_EVENT_BYTE;
		}
	}
	cost.memory += MIN(packed, WINDOW_BYTES);
	cost.packed_ns = packed * NS_PER_PACKED_BYTE;
	return cost;
}

bool parts_are_worthwhile(const struct catalog *catalog)
{
	struct decoding_cost cost = parts_cost(catalog);
	size_t parts = 0;

	array_for_each(&catalog->traces, trace)
		parts += trace->part == trace->number && trace->metadata.channels.count;
	return parts > 1 && (cost.memory > DECODING_MEMORY ||
			     cost.files > MIN(MOST_FILES, shortage_most_files()) ||
			     cost.library_ns > WORTHWHILE_NS + cost.packed_ns);
}
