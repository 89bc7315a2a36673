// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Makes a real CTF trace from JSON Lines, for tests:
 *
 *	mktrace [--without EVENT,...] [--pack[=FORMAT]] FOLDER <lines
 *
 * It reads what `ibvtrace export --format jsonl` writes, so a recording can be rewritten with jq.
 * By hand, a line can be as short as {"event":"post_send","qp_num":17,"opcode":"IBV_WR_SEND"}:
 *
 *  - `host`, `pid`, `provider` and `dev` stay as the previous line had them: at first "a", 1, "rxe"
 *    and "rxe0". Events about a whole process need "dev":"". `pid_ns` is 0 unless given.
 *  - The time is `elapsed_ns`, or `after_ns` (default 1000) past the previous line's. A host's
 *    times must not go back.
 *  - Fields stand in `fields`, or beside `event`. Missing ones are 0, and null is "unknown".
 *  - {"event":"gap"} takes duration_ns, count, cause, lower_bound and data_only; "pid":null is any.
 *  - {"event":"idle"} writes nothing, but the host's recording lasts until then.
 *  - {"repeat":N,"step":{"qp_num":1},"events":[...]} makes the events N times, adding each step to
 *    the field of that name (or to `pid`) each time round. Repeats nest.
 *  - An empty line, or one that begins with #, is skipped.
 *
 * --without drops those events and makes them count as not enabled. With --pack, requests and
 * completions go into batches, which leave when full, at a failure and after 10 ms. They are
 * in the current format, or with --pack=1 in format 1.
 */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <json.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/reader/sources.h"
#include "render/export/ctf_writer.h"
#include "render/export/values.h"
#include "tests/reader/batches.h"
#include "util/text.h"

#define EPOCH (1800000000 * (int64_t)NS_PER_S)
#define BATCH_AGE ((int64_t)(10 * NS_PER_MS))

struct steps {
	const struct steps *outer;
	json_object *by_name;
	uint64_t round;
};

struct batch {
	struct event event;
	int64_t began;
	struct batch_maker maker;
};

static struct ctf_writer *writer;
static struct sources sources;
static struct error error;
static bool records[EV_TYPES];
static int pack; /* the format of batches, or 0 */
static ARRAY(int64_t) host_times;
static struct map batches; /* by source */
static const char *host = "a", *provider = "rxe", *device = "rxe0";
static uint32_t pid = 1, pid_ns;
static int64_t now;
static size_t line_number;

#define fail(format, ...) errx(2, "line %zu: " format, line_number, ##__VA_ARGS__)

static void check(int result)
{
	if (result)
		fail("%s", error.text);
}

static void *made(const void *pointer)
{
	if (!pointer)
		fail("out of memory");
	return (void *)pointer;
}

static uint64_t number(json_object *value)
{
	const char *text = json_object_get_string(value);
	uint64_t result;
	char *end;

	if (!json_object_is_type(value, json_type_string))
		return json_object_get_int64(value) < 0 ? (uint64_t)json_object_get_int64(value) :
							  json_object_get_uint64(value);
	result = strtoull(text, &end, 0);
	if (*end || !*text)
		fail("'%s' is neither a number nor a label of its field", text);
	return result;
}

static uint64_t stepped(const struct steps *steps, const char *name)
{
	uint64_t sum = 0;

	for (; steps; steps = steps->outer)
		sum += steps->round * number(json_object_object_get(steps->by_name, name));
	return sum;
}

static uint64_t number_or_label(const struct ev_field *field, json_object *value)
{
	const struct ev_enum *labels = ev_enum_of(field->type);

	if (!value)
		return UINT64_MAX;
	for (size_t i = 0; labels && i < labels->count; i++)
		if (!strcmp(labels->labels[i].name, json_object_get_string(value)))
			return labels->labels[i].value;
	return number(value);
}

static void set_field(const struct ev_field *field, json_object *value, const struct steps *steps,
		      union ev_any *event)
{
	char *at = (char *)event + field->offset;
	size_t size = ev_field_size(field->type);
	uint64_t word;

	if (field->type == EV_FIELD_STRING) {
		text_copy(at, size, json_object_get_string(value) ?: "");
	} else if (field_is_text(field)) {
		if (!value || inet_pton(AF_INET6, json_object_get_string(value), at) != 1)
			fail("%s is not a GID", field->name);
	} else {
		word = number_or_label(field, value) + stepped(steps, field->name);
		memcpy(at, (char *)&word + (BYTE_ORDER == BIG_ENDIAN ? sizeof(word) - size : 0),
		       size);
	}
}

static bool is_common(const char *key)
{
	static const char *const keys[] = { "format", "time",	  "elapsed_ns", "after_ns", "host",
					    "pid",    "provider", "dev",	"event" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!strcmp(key, keys[i]))
			return true;
	return false;
}

static void set_fields(struct event *event, json_object *object, bool flat,
		       const struct steps *steps)
{
	static struct ev_field fields[EV_TYPES][EV_MAX_FIELDS];

	if (!fields[event->type][0].name[0])
		ev_fields(event->type, fields[event->type]);
	json_object_object_foreach(object, key, value) {
		const struct ev_field *field = fields[event->type];

		if (flat && is_common(key))
			continue;
		while (field->name[0] && strcmp(field->name, key) != 0)
			field++;
		if (!field->name[0])
			fail("%s has no field %s", ev_infos[event->type].name, key);
		set_field(field, value, steps, &event->as);
	}
}

static void flush(struct batch *batch, int64_t time)
{
	struct ev_batch *header = &batch->event.as.batch;

	if (!header->count)
		return;
	batch->event.time = time;
	header->counter0 = header->clock0 = batch->began - 1;
	header->counter1 = header->clock1 = time;
	batch_finish(&batch->maker, &batch->event);
	check(ctf_writer_add_event(writer, &batch->event, &error));
	header->first += header->count;
	header->count = 0;
}

static void flush_old(uint32_t host_index, int64_t time)
{
	map_for_each(&batches, entry) {
		struct batch *batch = entry->value;

		if (batch->event.source->host_index == host_index &&
		    time - batch->began > BATCH_AGE)
			flush(batch, host_times.items[host_index]);
	}
}

static void add_packed(const struct event *event)
{
	struct batch *batch =
		made(map_obtain(&batches, MAP_KEY(0, event->source->index), sizeof(*batch)));
	struct ev_batch *header = &batch->event.as.batch;

	batch->event.type = EV_BATCH;
	batch->event.source = event->source;
	header->tid = event->source->index + 1;
	if (!header->count)
		batch->began = event->time;
	if (batch_add(&batch->maker, header, pack, event->time, event->type, &event->as) ||
	    (event->type == EV_COMPLETION && event->as.completion.status))
		flush(batch, event->time);
}

static void add_gap(json_object *fields, uint32_t host_index, uint32_t process)
{
	const char *cause = json_object_get_string(json_object_object_get(fields, "cause"));
	struct event_gap gap = {
		.begin = EPOCH + now,
		.end = EPOCH + now + number(json_object_object_get(fields, "duration_ns")),
		.host_index = host_index,
		.pid = process,
		.pid_ns = pid_ns,
		.count = number(json_object_object_get(fields, "count")),
		.lower_bound = number(json_object_object_get(fields, "lower_bound")),
		.data_only = number(json_object_object_get(fields, "data_only")),
	};

	while (cause && strcmp(cause, gap_cause_name(gap.cause)) != 0)
		if (++gap.cause == GAP_CAUSES)
			fail("a gap has no cause %s", cause);
	check(ctf_writer_add_gap(writer, &gap, &error));
}

static void take_name(json_object *object, const char *key, const char **name)
{
	json_object *value;

	if (json_object_object_get_ex(object, key, &value))
		*name = json_object_get_string(value) ?: "";
	*name = made(sources_name(&sources, *name));
}

/* Moves on to a line's origin and time, and returns its host's index. */
static uint32_t take_common(json_object *object)
{
	json_object *value;
	uint32_t index;

	take_name(object, "host", &host);
	take_name(object, "provider", &provider);
	take_name(object, "dev", &device);
	if (json_object_object_get_ex(object, "pid", &value))
		pid = number(value);
	pid_ns = number(json_object_object_get(object, "pid_ns"));
	if (json_object_object_get_ex(object, "elapsed_ns", &value))
		now = number(value);
	else
		now += json_object_object_get_ex(object, "after_ns", &value) ? number(value) : 1000;

	index = sources_host(&sources, host);
	if (index == host_times.count) {
		made(array_add(&host_times));
		check(ctf_writer_add_host(writer, host, records, &error));
	}
	return index;
}

static void add_event(json_object *object, const struct steps *steps)
{
	const char *name = json_object_get_string(json_object_object_get(object, "event")) ?: "";
	json_object *fields = json_object_object_get(object, "fields") ?: object;
	uint32_t host_index = take_common(object), process = pid + stepped(steps, "pid");
	struct event event = { .time = EPOCH + now, .type = ev_type_named(name) };

	if (!strcmp(name, "idle")) {
		ctf_writer_pass_time(writer, host_index, event.time);
		return;
	}
	if (!strcmp(name, "gap")) {
		add_gap(fields, host_index, process);
		return;
	}
	if (event.type == EV_TYPES || event.type == EV_BATCH)
		fail("there is no event '%s'", name);
	if (event.time < host_times.items[host_index])
		fail("the time of %s goes back; jq -cs 'sort_by(.elapsed_ns)[]' would mend that",
		     host);
	flush_old(host_index, event.time);
	host_times.items[host_index] = event.time;
	event.source =
		made(sources_get(&sources, &(struct event_source){ .provider = provider,
								   .device = device,
								   .pid = process,
								   .pid_ns = pid_ns,
								   .host_index = host_index }));
	set_fields(&event, fields, fields == object, steps);
	if (event.type == EV_COMPLETION && event.as.completion.status && !records[EV_COMPLETION])
		event.type = EV_COMPLETION_ERROR;
	if (!records[event.type])
		return;
	if (pack && ev_infos[event.type].class == EV_CLASS_DATA)
		add_packed(&event);
	else
		check(ctf_writer_add_event(writer, &event, &error));
}

static void add(json_object *object, const struct steps *outer)
{
	struct steps steps = { outer };
	json_object *events, *repeat;

	if (!json_object_is_type(object, json_type_object))
		fail("this is not a JSON object");
	if (!json_object_object_get_ex(object, "repeat", &repeat)) {
		add_event(object, outer);
		return;
	}
	events = json_object_object_get(object, "events");
	if (!json_object_is_type(events, json_type_array))
		fail("a repeat needs an array of events");
	steps.by_name = json_object_object_get(object, "step");
	for (; steps.round < number(repeat); steps.round++)
		for (size_t i = 0; i < json_object_array_length(events); i++)
			add(json_object_array_get_idx(events, i), &steps);
}

static void take_options(int argc, char **argv)
{
	static const struct option options[] = { { "without", required_argument, NULL, 'w' },
						 { "pack", optional_argument, NULL, 'p' },
						 {} };
	int option;

	memset(records, true, sizeof(records));
	while ((option = getopt_long(argc, argv, "", options, NULL)) == 'w' || option == 'p') {
		if (option == 'p')
			pack = optarg ? atoi(optarg) : EV_FORMAT;
		for (const char *name; option == 'w' && (name = strsep(&optarg, ","));) {
			if (ev_type_named(name) == EV_TYPES)
				errx(2, "there is no event '%s'", name);
			records[ev_type_named(name)] = false;
		}
	}
	records[EV_BATCH] = pack;
	if (option != -1 || optind != argc - 1)
		errx(2, "usage: mktrace [--without EVENT,...] [--pack[=FORMAT]] FOLDER <lines");
}

int main(int argc, char **argv)
{
	char *line = NULL;
	size_t size = 0;

	take_options(argc, argv);
	if (mkdir(argv[optind], 0700))
		err(2, "%s", argv[optind]);
	writer = ctf_writer_open(argv[optind], &error);
	check(!writer);
	while (line_number++, getline(&line, &size, stdin) > 0) {
		json_object *object;

		if (strchr("#\n", line[strspn(line, " \t")]))
			continue;
		object = json_tokener_parse(line);
		add(object, NULL);
		json_object_put(object);
	}
	for (size_t i = 0; i < host_times.count; i++)
		flush_old(i, INT64_MAX);
	check(ctf_writer_close(writer, &error));
	free(line);
	return 0;
}
