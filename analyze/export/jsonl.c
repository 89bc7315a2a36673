// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* One JSON object a line. json-c quotes other people's text; the rest needs no quoting. */
#include <inttypes.h>
#include <json.h>
#include <stdlib.h>

#include "analyze/export/lines.h"
#include "util/text.h"

static bool write_string(FILE *out, const char *text)
{
	char *valid = text_escape(text, TEXT_UTF8);
	json_object *string = valid ? json_object_new_string(valid) : NULL;
	const char *quoted =
		string ? json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE) :
			 NULL;
	bool done = quoted;

	if (done)
		fputs_unlocked(quoted, out);
	json_object_put(string);
	free(valid);
	return done;
}

static bool write_member(FILE *out, const char *name, const char *text)
{
	fprintf(out, ",\"%s\":", name);
	if (text && *text)
		return write_string(out, text);
	fputs("null", out);
	return true;
}

static bool describe(FILE *out, const struct event_source *source)
{
	bool done = write_member(out, "host", source->host);

	if (source->pid)
		fprintf(out, ",\"pid\":%u", source->pid);
	else
		write_member(out, "pid", NULL);
	return done && write_member(out, "provider", source->provider) &&
	       write_member(out, "dev", source->device);
}

static void write_quoted(FILE *out, const char *word)
{
	fputc_unlocked('"', out);
	fputs_unlocked(word, out);
	fputc_unlocked('"', out);
}

static bool write_object(FILE *out, const struct line *line)
{
	fprintf(out,
		"{\"format\":1,\"time\":\"%s\",\"elapsed_ns\":%" PRId64
		"%s,\"event\":\"%s\",\"fields\":{",
		line->time.text, line->elapsed, line->origin, line->name);
	for (int i = 0; i < line->count; i++) {
		const struct value *value = &line->values[i];

		if (i)
			fputc_unlocked(',', out);
		write_quoted(out, line->fields[i].field.name);
		fputc_unlocked(':', out);
		if (value->kind == VALUE_WORD)
			write_quoted(out, value->text);
		else if (value->kind != VALUE_TEXT)
			fputs_unlocked(value->kind == VALUE_NUMBER ? value->text : "null", out);
		else if (!write_string(out, value->text))
			return false;
	}
	fputs_unlocked("}}\n", out);
	return true;
}

int export_jsonl(const struct export_job *job, FILE *out, struct error *error)
{
	static const struct line_format format = { NULL, describe, write_object };

	return lines_export(&format, job, out, error);
}
