// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibvtrace-diff(1) describes each member. A released one keeps its name and meaning. */
#include "render/diff/diff.h"
#include "render/timestamp.h"
#include "util/json_stream.h"

#define FORMAT 1

static const char *const side_keys[SIDES] = { "before", "after" };

static void put_run(struct json_stream *json, const char *key, const char *path,
		    const struct run_summary *run)
{
	json_open_object(json, key);
	json_put_string(json, "path", path);
	json_put_string(json, "start", timestamp_of(run->start).text);
	json_put_int(json, "duration_ns", run->duration);
	json_put_uint(json, "events", run->events);
	json_put_uint(json, "processes", run->processes.count);
	json_put_uint(json, "qps", run->qps);
	json_put_string(json, "detail", run_detail_name(run->detail));
	json_put_bool(json, "complete", run->complete && !run->lost);
	json_close(json);
}

static void put_change(struct json_stream *json, const struct run_diff *diff,
		       const struct run_change *change)
{
	static const char *const kinds[] = {
		"finding", "bottleneck", "rate",  "latency", "size",
		"depth",   "call",	 "stage", "count",   "setting"
	};
	static const char *const units[] = { NULL, "count", "ns", "bytes", "per_s", "bytes_per_s" };
	int32_t rank = -1;

	json_open_object(json, NULL);
	json_put_string(json, "kind", kinds[change->kind]);
	json_put_string(json, "name", change->name);
	json_put_string(json, "verdict", verdict_name(change->verdict));
	json_put_bool(json, "clearly_worse", change->verdict == VERDICT_CLEARLY_WORSE);
	json_put_name(json, "who", change->who.text);
	json_open_array(json, "ranks");
	array_for_each(&change->whose, whose) {
		if ((*whose)->rank > rank)
			json_put_uint(json, NULL, (*whose)->rank);
		rank = (*whose)->rank;
	}
	json_close(json);
	for (int side = 0; side < SIDES; side++) {
		double figure = change->figures[side];

		if (change->unit)
			json_put_fixed(json, side_keys[side], figure,
				       figure < 100 && figure != (int)figure ? 2 : 0);
		else
			json_put_string(json, side_keys[side], change->values[side].text);
	}
	json_put_string(json, "unit", units[change->unit]);
	json_put_string(json, "summary", change->summary);
	json_open_array(json, "causes");
	for (int i = 0; i < CHANGE_CAUSES && change->causes[i]; i++)
		json_put_uint(json, NULL, change->causes[i] - diff->changes.items);
	json_close(json);
	json_close(json);
}

void run_diff_write_json(const struct run_diff *diff, FILE *out, const char *const paths[SIDES])
{
	struct json_stream json = { .out = out };

	json_open_object(&json, NULL);
	json_break_lines(&json);
	json_put_uint(&json, "format", FORMAT);
	json_put_bool(&json, "clearly_worse", diff->clearly_worse);
	for (int side = 0; side < SIDES; side++)
		put_run(&json, side_keys[side], paths[side], &diff->runs[side]);
	json_open_list(&json, "notes");
	array_for_each(&diff->notes, note)
		json_put_string(&json, NULL, note->text);
	json_close(&json);
	json_open_list(&json, "changes");
	array_for_each(&diff->changes, change)
		put_change(&json, diff, change);
	json_close(&json);
	json_close(&json);
}
