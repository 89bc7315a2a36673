// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Skims the metadata of CTF 1.8. This is no parser: it knows the text as LTTng and sink.ctf.fs
 * write it, with one statement a line, indented by tabs.
 */
#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>

#include "analyze/reader/metadata.h"

#define BLOCK_END "\n};"

struct block {
	char *begin;
	char *end;
};

/*
 * The last character of the comment or string that begins at `at`, or `at` if none does. NULL for a
 * comment that never ends.
 */
static char *skip_quoted(char *at)
{
	if (at[0] == '/' && at[1] == '*')
		return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 1 : NULL;
	if (at[0] == '/' && at[1] == '/')
		return strchrnul(at, '\n') - 1;
	if (at[0] != '"')
		return at;
	while (at[1] && *++at != '"' && *at != '\n')
		at += at[0] == '\\' && at[1];
	return at;
}

/* Cuts off an unfinished statement, and tells whether there was one. */
static bool cut_to_whole(char *text)
{
	bool unfinished = false;
	char *end = text;
	int depth = 0;

	for (char *at = text; *at; at++) {
		char *first = at;

		/* Inside braces, little else matters. */
		if (depth > 0) {
			unfinished = true;
			first = at += strcspn(at, "{}\"/");
			if (!*at)
				break;
		}
		at = skip_quoted(at);
		if (!at) {
			unfinished = true;
			break;
		}
		if (isspace((unsigned char)*first) || (*first == '/' && at != first))
			continue;
		depth += (*first == '{') - (*first == '}');
		unfinished = *first != ';' || depth;
		if (!unfinished)
			end = at + 1;
	}
	if (unfinished)
		*end = '\0';
	return unfinished;
}

static bool find_block(char *from, const char *opening, struct block *block)
{
	block->begin = strstr(from, opening);
	block->end = block->begin ? strstr(block->begin, BLOCK_END) : NULL;
	return block->end;
}

/* Where the value of one of the block's own attributes begins, or NULL. */
static char *find_value(const struct block *block, const char *name)
{
	char opening[64], *found;
	int length = snprintf(opening, sizeof(opening), "\n\t%s = ", name);

	found = memmem(block->begin, block->end - block->begin, opening, length);
	return found ? found + length : NULL;
}

static uint64_t number_value(const struct block *block, const char *name, uint64_t otherwise)
{
	const char *value = find_value(block, name);

	return value ? strtoull(value, NULL, 0) : otherwise;
}

/* Copies a value without its quotes, if it has any. Returns false if it is not there. */
static bool text_value(const struct block *block, const char *name, char *to, size_t size)
{
	const char *value = find_value(block, name);

	if (value && *value == '"')
		snprintf(to, size, "%.*s", (int)strcspn(value + 1, "\""), value + 1);
	else if (value)
		snprintf(to, size, "%.*s", (int)strcspn(value, ";"), value);
	return value;
}

static void unescape(char *text)
{
	static const char letters[] = "abfnrtv", codes[] = "\a\b\f\n\r\t\v";
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from != '\\' || !from[1]) {
			*to++ = *from;
		} else if (*++from == 'x' && from[1] && from[2]) {
			*to++ = strtoul((char[]){ from[1], from[2], '\0' }, NULL, 16);
			from += 2;
		} else {
			*to++ = strchr(letters, *from) ? codes[strchr(letters, *from) - letters] :
							 *from;
		}
	}
	*to = '\0';
}

/* Where a name's closing quote is, or NULL if it is not the end of a line of the block. */
static char *find_name_end(const struct block *env, const char *attribute)
{
	char *value = find_value(env, attribute);
	char *end = value && *value == '"' ? strstr(value + 1, "\";\n") : NULL;

	return end && end < env->end && !memmem(value, end - value, "\n\t", 2) ? end : NULL;
}

/*
 * LTTng 2.13 writes names as they are, so a quote in one would make the metadata unreadable. Blanks
 * such a name in the text, and returns a copy of it, which is empty if there is none.
 */
static char *take_name(struct metadata *metadata, const struct block *env, const char *attribute)
{
	char *end = find_name_end(env, attribute), *value, *name;

	if (!end)
		return strdup("");
	value = find_value(env, attribute) + 1;
	name = strndup(value, end - value);
	if (value + strcspn(value, "\"\\\n") < end) {
		metadata->misquoted = true;
		memset(value, '_', end - value);
	}
	return name;
}

static bool escapes_names(const struct block *env)
{
	char tracer[32] = "";

	text_value(env, "tracer_name", tracer, sizeof(tracer));
	return strcmp(tracer, "lttng-ust") != 0 || number_value(env, "tracer_major", 0) > 2 ||
	       number_value(env, "tracer_minor", 0) > 13;
}

/* Returns the host's name, or NULL when out of memory. */
static char *take_names(struct metadata *metadata, const struct block *env)
{
	char *host = take_name(metadata, env, "hostname");

	free(take_name(metadata, env, "procname"));
	if (host && escapes_names(env))
		unescape(host);
	return host;
}

/* After skim_events(). */
static void skim_env(struct metadata *metadata, const struct block *env)
{
	for (enum metadata_env entry = 0; entry < ENV_ENTRIES; entry++) {
		char value[ENV_VALUE_SIZE];

		if (text_value(env, metadata_env_names[entry], value, sizeof(value)))
			metadata_set_env(metadata, entry, value);
	}
}

/* These tell whether they found what they looked for. */

static bool skim_trace(struct metadata *metadata, char *text)
{
	struct block trace;

	if (find_block(text, "\ntrace {", &trace))
		text_value(&trace, "uuid", metadata->uuid, sizeof(metadata->uuid));
	return metadata->uuid[0];
}

static bool skim_clock(struct metadata *metadata, char *text)
{
	struct block clock;

	if (!find_block(text, "\nclock {", &clock) || !find_value(&clock, "freq"))
		return false;
	text_value(&clock, "uuid", metadata->clock.uuid, sizeof(metadata->clock.uuid));
	metadata_set_clock(metadata, number_value(&clock, "freq", 0),
			   number_value(&clock, "offset_s", 0), number_value(&clock, "offset", 0));
	return find_value(&clock, "offset") || find_value(&clock, "offset_s");
}

static bool skim_streams(struct metadata *metadata, char *text)
{
	struct block stream;
	bool found = false;

	for (char *at = text; find_block(at, "\nstream {", &stream); at = stream.end) {
		found = find_value(&stream, "id");
		metadata->last_channel =
			MAX(metadata->last_channel, number_value(&stream, "id", 0));
	}
	return found;
}

static int skim_events(struct metadata *metadata, char *text)
{
	struct block event;
	int count = 0;

	for (char *at = text; find_block(at, "\nevent {", &event); at = event.end) {
		char name[256] = "";
		int ours;

		if (!find_value(&event, "stream_id"))
			continue;
		text_value(&event, "name", name, sizeof(name));
		ours = metadata_add_event(metadata, number_value(&event, "stream_id", 0), name);
		if (ours < 0)
			return -1;
		count += ours;
	}
	return count;
}

int ctf1_skim(char *text, struct metadata *metadata)
{
	struct block env;
	char *host;
	int count;

	if (!find_block(text, "\nenv {", &env))
		env.begin = env.end = text;
	host = take_names(metadata, &env);
	metadata->truncated |= cut_to_whole(text);
	count = host ? skim_events(metadata, text) : -1;
	skim_env(metadata, &env);
	if (find_name_end(&env, "hostname") && skim_trace(metadata, text) &&
	    skim_clock(metadata, text) && skim_streams(metadata, text))
		metadata->host = host;
	else
		free(host);
	return count;
}
