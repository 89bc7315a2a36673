// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/json_stream.h"

#include <assert.h>
#include <inttypes.h>

#include "util/text.h"
#include "util/units.h"

static void new_line(struct json_stream *json)
{
	fputc_unlocked('\n', json->out);
	for (int i = 0; !json->unindented && i < json->depth; i++)
		fputs_unlocked("  ", json->out);
}

static bool is_plain(unsigned char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<';
}

/* Nearly all text is plain to its end, and is spared the slower text_write(). */
static void write_string(struct json_stream *json, const char *text)
{
	FILE *out = json->out;

	fputc_unlocked('"', out);
	for (; is_plain(*text); text++)
		fputc_unlocked(*text, out);
	if (*text && json->in_html)
		text_write(out, text, TEXT_JSON_IN_HTML);
	else if (*text)
		text_write(out, text, json->minimal_escapes ? TEXT_JSON_MINIMAL : TEXT_JSON);
	fputc_unlocked('"', out);
}

static void begin_member(struct json_stream *json, const char *key)
{
	struct json_level *level = &json->levels[json->depth];

	if (level->has_members)
		fputc_unlocked(',', json->out);
	if (level->has_lines)
		new_line(json);
	level->has_members = true;
	if (!key)
		return;
	write_string(json, key);
	fputc_unlocked(':', json->out);
	if (json->pretty)
		fputc_unlocked(' ', json->out);
}

static void open_level(struct json_stream *json, const char *key, char opener, char closer)
{
	assert(json->depth + 1 < JSON_STREAM_DEPTH);
	begin_member(json, key);
	fputc_unlocked(opener, json->out);
	json->levels[++json->depth] = (struct json_level){ closer, .has_lines = json->pretty };
}

void json_open_object(struct json_stream *json, const char *key)
{
	open_level(json, key, '{', '}');
}

void json_open_array(struct json_stream *json, const char *key)
{
	open_level(json, key, '[', ']');
}

void json_break_lines(struct json_stream *json)
{
	json->levels[json->depth].has_lines = true;
}

void json_open_list(struct json_stream *json, const char *key)
{
	json_open_array(json, key);
	json_break_lines(json);
}

void json_close(struct json_stream *json)
{
	const struct json_level *level = &json->levels[json->depth--];

	if (level->has_lines && (level->has_members || json->unindented))
		new_line(json);
	fputc_unlocked(level->closer, json->out);
	if (!json->depth)
		fputc_unlocked('\n', json->out);
}

void json_put_raw(struct json_stream *json, const char *key, const char *text)
{
	FILE *out = json->out;

	begin_member(json, key);
	/* For a few characters, this takes half as long as fputs(). */
	for (; *text; text++)
		fputc_unlocked(*text, out);
}

void json_put_null(struct json_stream *json, const char *key)
{
	json_put_raw(json, key, "null");
}

void json_put_bool(struct json_stream *json, const char *key, bool value)
{
	json_put_raw(json, key, value ? "true" : "false");
}

void json_put_int(struct json_stream *json, const char *key, int64_t value)
{
	char text[24] = "-";

	format_digits(text + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
	json_put_raw(json, key, text);
}

void json_put_uint(struct json_stream *json, const char *key, uint64_t value)
{
	char text[24];

	format_digits(text, value, 10);
	json_put_raw(json, key, text);
}

void json_put_hex(struct json_stream *json, const char *key, uint64_t value)
{
	begin_member(json, key);
	fprintf(json->out, "\"0x%" PRIx64 "\"", value);
}

void json_put_microseconds(struct json_stream *json, const char *key, int64_t ns)
{
	uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;

	begin_member(json, key);
	fprintf(json->out, "%s%" PRIu64 ".%03" PRIu64, ns < 0 ? "-" : "", size / 1000, size % 1000);
}

void json_put_fixed(struct json_stream *json, const char *key, long double value, int decimals)
{
	begin_member(json, key);
	fprintf(json->out, "%.*Lf", decimals, value);
}

void json_put_string(struct json_stream *json, const char *key, const char *text)
{
	begin_member(json, key);
	if (text)
		write_string(json, text);
	else
		fputs_unlocked("null", json->out);
}

void json_put_name(struct json_stream *json, const char *key, const char *name)
{
	json_put_string(json, key, name && name[0] ? name : NULL);
}

void json_put_nonzero(struct json_stream *json, const char *key, uint64_t value)
{
	json_put_uint_if(json, key, value, value);
}

void json_put_hex64(struct json_stream *json, const char *key, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "0x%016" PRIx64, value);
	json_put_string(json, key, value ? text : NULL);
}

void json_put_if(struct json_stream *json, const char *key, bool known, int64_t value)
{
	if (known)
		json_put_int(json, key, value);
	else
		json_put_null(json, key);
}

void json_put_uint_if(struct json_stream *json, const char *key, bool known, uint64_t value)
{
	if (known)
		json_put_uint(json, key, value);
	else
		json_put_null(json, key);
}
