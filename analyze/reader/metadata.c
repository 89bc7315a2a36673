// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/metadata.h"

#include <byteswap.h>
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "analyze/reader/tempdir.h"
#include "util/text.h"

#define CTF1_SIGNATURE "/* CTF 1.8"
#define SESSION_PREFIX "ibvtrace"
#define SESSION_SALT_DIGITS 8
#define MAX_SIZE (256 << 20)

#define PACKET_MAGIC 0x75d11d57
#define PACKET_CONTENT_BITS 24
#define PACKET_BITS 28
#define PACKET_MAJOR 35
#define CTF1_PACKET_HEADER 37
#define CTF2_PACKET_HEADER 44

static char *read_whole(const char *path, size_t *size, struct error *error)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	char *bytes = NULL;

	if (!file || fstat(fileno(file), &status)) {
		error_errno(error, "cannot read %s", path);
	} else if (status.st_size > MAX_SIZE) {
		errno = EFBIG;
		error_set(error, "%s is too large to be a trace's metadata", path);
	} else if (!(bytes = calloc(1, status.st_size + sizeof(uint32_t)))) {
		error_set(error, "out of memory");
	} else {
		*size = fread(bytes, 1, status.st_size, file);
	}
	if (file)
		fclose(file);
	return bytes;
}

static uint32_t word_at(const char *bytes, bool swap)
{
	uint32_t word;

	memcpy(&word, bytes, sizeof(word));
	return swap ? bswap_32(word) : word;
}

/* Joins the packets' contents in place. Returns false if some could not be had. */
static bool unpack(char *bytes, size_t size)
{
	bool swap = word_at(bytes, true) == PACKET_MAGIC, whole = true;
	size_t header = size > PACKET_MAJOR && bytes[PACKET_MAJOR] == 2 ? CTF2_PACKET_HEADER :
									  CTF1_PACKET_HEADER;
	size_t from = 0, to = 0;

	if (word_at(bytes, swap) != PACKET_MAGIC)
		return true;
	while (from < size && whole) {
		size_t content, length;

		whole = size - from >= header && word_at(bytes + from, swap) == PACKET_MAGIC;
		if (!whole)
			break;
		content = word_at(bytes + from + PACKET_CONTENT_BITS, swap) / 8;
		length = word_at(bytes + from + PACKET_BITS, swap) / 8;
		whole = content >= header && content <= length && content <= size - from;
		if (content > size - from)
			content = size - from;
		if (content > header) {
			memmove(bytes + to, bytes + from + header, content - header);
			to += content - header;
		}
		from += length;
	}
	bytes[to] = '\0';
	return whole;
}

/* Counts the strings in a text that are names of our events. */
static int count_our_events(const char *text)
{
	int count = 0;

	for (const char *at = text; (at = strstr(at, "\"ibv")); at++) {
		char name[256], provider[EV_STRING_SIZE];

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(at + 1, "\""), at + 1);
		count += metadata_event_type(name, provider) != EV_TYPES ||
			 !strcmp(name, METADATA_GAP_EVENT);
	}
	return count;
}

static bool has_in_order(const char *text, const char *const *words)
{
	while (*words && (text = strstr(text, *words)))
		words++;
	return !*words;
}

/* By the order of the fields' names, which both versions of CTF spell out. packets.c checks it. */
static enum packet_layout find_layout(const char *text)
{
	static const char *const orders[][8] = {
		[PACKETS_LTTNG] = { "timestamp_begin", "timestamp_end", "content_size",
				    "packet_size", "packet_seq_num", "events_discarded" },
		[PACKETS_BABELTRACE] = { "packet_size", "content_size", "timestamp_begin",
					 "timestamp_end", "packet_seq_num" },
	};
	const char *lttng = strstr(text, "timestamp_begin"), *sink = strstr(text, "packet_size");

	if (!lttng || !sink)
		return PACKETS_UNKNOWN;
	if (lttng < sink)
		return has_in_order(text, orders[PACKETS_LTTNG]) ? PACKETS_LTTNG : PACKETS_UNKNOWN;
	if (!has_in_order(text, orders[PACKETS_BABELTRACE]))
		return PACKETS_UNKNOWN;
	return strstr(text, "events_discarded") ? PACKETS_BABELTRACE_COUNTING : PACKETS_BABELTRACE;
}

/* Returns the file's text, repaired, or NULL. */
static char *skim(const char *path, struct metadata *metadata, struct error *error)
{
	size_t size = 0;
	char *text = read_whole(path, &size, error);
	bool marked;
	int found;

	*metadata = (struct metadata){ .size = size, .clock.frequency = NS_PER_S };
	if (!text)
		return NULL;
	metadata->truncated = !unpack(text, size);
	metadata->ctf2 = text[0] == CTF2_SEPARATOR;
	marked = metadata->ctf2 || !strncmp(text, CTF1_SIGNATURE, strlen(CTF1_SIGNATURE));
	found = metadata->ctf2 ? ctf2_skim(text, metadata) : ctf1_skim(text, metadata);
	if (found < 0) {
		error_set(error, "out of memory");
	} else if (metadata->ctf2 ? !metadata->host :
				    !strstr(text, "byte_order") || !strstr(text, "major")) {
		error_set(error, "%s is %s", path,
			  marked ? "truncated or damaged" :
				   "empty, damaged or not a trace's metadata");
	} else {
		metadata->text_size = strlen(text);
		metadata->layout = find_layout(text);
		metadata->numbers_streams =
			strstr(text, metadata->ctf2 ? "\"data-stream-id\"" : "stream_instance_id");
		metadata->unfamiliar =
			!metadata->ctf2 && count_our_events(text) > (metadata->host ? found : 0);
		return text;
	}
	free(text);
	errno = found < 0 ? ENOMEM : 0;
	return NULL;
}

int metadata_read(const char *path, struct metadata *metadata, struct error *error)
{
	char *text = skim(path, metadata, error);

	if (!text) {
		metadata_free(metadata);
		return -1;
	}
	free(text);
	return 0;
}

void metadata_free(struct metadata *metadata)
{
	free(metadata->host);
	free(metadata->channels.items);
	*metadata = (struct metadata){};
}

static int write_text(const char *path, const char *text, bool ctf2)
{
	FILE *file = fopen(path, "wxe");
	int written;

	if (!file)
		return -1;
	/* Out of its packets, a text must begin with the signature. */
	written = fprintf(file, "%s%s", ctf2 ? "" : CTF1_SIGNATURE " */\n", text);
	return fclose(file) || written < 0 ? -1 : 0;
}

int metadata_link_or_repair(const struct metadata *metadata, const char *path, const char *to,
			    struct error *error)
{
	struct metadata again = {};
	char *text = NULL;
	int result;

	if (!metadata->truncated && !metadata->misquoted && file_size_is(path, metadata->size))
		result = tempdir_link(path, to);
	else
		result = (text = skim(path, &again, error)) ? write_text(to, text, again.ctf2) : 1;
	if (result < 0)
		error_errno(error, "cannot write %s (TMPDIR names the place)", to);
	free(text);
	metadata_free(&again);
	return result ? -1 : 0;
}

static struct metadata_channel *find_channel(const struct metadata *metadata, uint64_t id)
{
	array_for_each(&metadata->channels, channel)
		if (channel->id == id)
			return channel;
	return NULL;
}

int metadata_add_event(struct metadata *metadata, uint64_t id, const char *name)
{
	char provider[EV_STRING_SIZE];
	enum ev_type type = metadata_event_type(name, provider);
	struct metadata_channel *channel;

	if (type == EV_TYPES && strcmp(name, METADATA_GAP_EVENT) != 0)
		return 0;
	channel = find_channel(metadata, id) ?: array_add(&metadata->channels);
	if (!channel)
		return -1;
	channel->id = id;
	channel->classes |= 1U << (type == EV_TYPES ? EV_CLASS_HOST : ev_infos[type].class);
	if (type != EV_TYPES)
		metadata->records[type] = true;
	return 1;
}

void metadata_parse_records(const char *names, bool records[EV_TYPES])
{
	memset(records, 0, EV_TYPES * sizeof(*records));
	for (size_t length; *names; names += length + !!names[length]) {
		char name[EV_STRING_SIZE];
		enum ev_type type;

		length = strcspn(names, " ");
		text_copy(name, MIN(length + 1, sizeof(name)), names);
		type = ev_type_named(name);
		if (type != EV_TYPES)
			records[type] = true;
	}
}

/* `record` ends a session's name with eight digits, and adds -1, -2... for further sessions. */
static uint64_t recording_of(const char *session)
{
	char name[ENV_VALUE_SIZE], *dash;

	if (strncmp(session, SESSION_PREFIX, strlen(SESSION_PREFIX)) != 0)
		return 0;
	text_copy(name, sizeof(name), session);
	dash = strrchr(name, '-');
	if (dash && strlen(dash + 1) < SESSION_SALT_DIGITS)
		*dash = '\0';
	return map_hash_text(name) | 1;
}

const char *const metadata_env_names[ENV_ENTRIES] = {
	[ENV_BIT_WIDTH] = "architecture_bit_width",
	[ENV_BUFFERING] = "tracer_buffering_scheme",
	[ENV_RECORDED] = METADATA_RECORDED,
	[ENV_SESSION] = "trace_name",
	[ENV_PID] = "vpid",
};

void metadata_set_env(struct metadata *metadata, enum metadata_env entry, const char *value)
{
	if (entry == ENV_BIT_WIDTH)
		metadata->narrow = strtoul(value, NULL, 0) == 32;
	else if (entry == ENV_BUFFERING)
		metadata->per_process = !strcmp(value, "pid");
	else if (entry == ENV_SESSION)
		metadata->recording = recording_of(value);
	else if (entry == ENV_PID)
		metadata->pid = strtoul(value, NULL, 10);
	else /* An export has `completion` events even if its recording had only the failed ones. */
		metadata_parse_records(value, metadata->records);
}

void metadata_set_clock(struct metadata *metadata, uint64_t frequency, int64_t seconds,
			uint64_t cycles)
{
	metadata->clock.frequency = frequency ?: NS_PER_S;
	metadata->clock.offset = (uint64_t)seconds * NS_PER_S;
	metadata->clock.offset = trace_clock_time(&metadata->clock, cycles);
}

void uuid_to_text(const uint8_t uuid[16], char text[UUID_TEXT_SIZE])
{
	for (int i = 0; i < 16; i++)
		text += sprintf(text, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid[i]);
}

unsigned int metadata_classes(const struct metadata *metadata, uint64_t id)
{
	const struct metadata_channel *channel = find_channel(metadata, id);

	return channel ? channel->classes : 0;
}

enum ev_type metadata_event_type(const char *name, char provider[EV_STRING_SIZE])
{
	bool packed = !strncmp(name, EV_PACKED_PREFIX, strlen(EV_PACKED_PREFIX));
	const char *prefix = packed ? EV_PACKED_PREFIX : EV_PROVIDER_PREFIX;
	const char *colon = strrchr(name, ':');
	enum ev_type type;

	if (!colon || strncmp(name, prefix, strlen(prefix)) != 0)
		return EV_TYPES;
	name += strlen(prefix);
	snprintf(provider, EV_STRING_SIZE, "%.*s", (int)(colon - name), name);
	type = ev_type_named(colon + 1);
	return packed == (type == EV_BATCH) ? type : EV_TYPES;
}
