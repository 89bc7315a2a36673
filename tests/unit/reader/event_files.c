// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Event files, written as a digest's are and read through reader_open(). */
#include <endian.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/reader/event_input.h"
#include "analyze/reader/event_writer.h"
#include "tests/unit/unit.h"
#include "util/tree.h"

#define START (1800000000 * (int64_t)NS_PER_S)
#define HOSTS 3
#define EVENTS 3000
#define GAP_EVERY 500

static char folder[] = "/tmp/ibvtrace-test-XXXXXX";
static unsigned short seed[3] = { 1, 2, 3 };
static struct sources sources;
static struct event events[EVENTS];
static struct bytes original;
static struct error error;
static const bool all_recorded[EV_TYPES] = { [EV_POST_SEND] = true };

/* What a pass has delivered. */
struct pass {
	size_t events;
	size_t gaps;
	size_t damaged;
	int64_t time;
	struct event last;
	struct event_gap last_gap;
};

static struct event_gap gap_after(const struct event *event)
{
	return (struct event_gap){ event->time - 7,
				   event->time + 9,
				   .host_index = event->source->host_index,
				   .pid = 5,
				   .count = event->time - START,
				   .cause = GAP_SILENT,
				   .data_only = true,
				   .pid_ns = 6 };
}

/* Half of the bytes are random, so that some fields are like the previous event's. */
static void make_fields(struct event *event)
{
	struct ev_field fields[EV_MAX_FIELDS];
	int count = ev_fields(event->type, fields);

	for (int i = 0; i < count; i++) {
		char *at = (char *)&event->as + fields[i].offset;
		size_t size = ev_field_size(fields[i].type);

		if (nrand48(seed) % 2)
			continue;
		if (fields[i].type == EV_FIELD_STRING)
			size = nrand48(seed) % size;
		while (size--)
			*at++ = (char)(1 + nrand48(seed) % 255);
	}
}

static void put_file(const char *path, const void *data, size_t size)
{
	FILE *out = fopen(path, "w");

	assert_non_null(out);
	assert_int_equal(fwrite(data, 1, size, out), size);
	assert_int_equal(fclose(out), 0);
}

static int write_original(void **state)
{
	FILE *out = open_memstream((char **)&original.data, &original.size);
	struct event_writer *writer = event_writer_create(out);
	int64_t shift;

	for (char name[] = "a"; name[0] < 'a' + HOSTS; name[0]++)
		sources_add_machine(&sources,
				    (struct recorded_machine){ name, "", 0, START, START + EVENTS },
				    all_recorded, &shift);
	for (int i = 0; i < EVENTS; i++) {
		struct event_source like = { .provider = sources_name(&sources, "rxe"),
					     .device = i % 7 ? "rxe0" : "",
					     .pid = 1 + nrand48(seed) % 3,
					     .host_index = nrand48(seed) % HOSTS };
		enum ev_type type = i % EV_TYPES;
		struct event_gap gap;

		if (ev_infos[type].class == EV_CLASS_PACKED || type == EV_COMPLETION_ERROR)
			type = EV_POST_SEND;
		events[i] = (struct event){ START + i, sources_get(&sources, &like), type };
		make_fields(&events[i]);
		event_writer_add_event(writer, &events[i]);
		gap = gap_after(&events[i]);
		if (i % GAP_EVERY == 0)
			event_writer_add_gap(writer, &gap);
	}
	for (int i = 0; i < HOSTS; i++)
		event_writer_add_host(writer, &sources, i);
	assert_int_equal(event_writer_close(writer), 0);
	event_writer_free(writer);
	fclose(out);
	if (!mkdtemp(folder) || chdir(folder))
		return -1;
	put_file("original", original.data, original.size);
	return 0;
}

static int remove_files(void **state)
{
	tree_remove(folder);
	sources_free(&sources);
	free(original.data);
	return 0;
}

static struct reader *open_path(const char *path)
{
	return reader_open(&path, 1, &error);
}

static int count_event(void *data, const struct event *event)
{
	struct pass *pass = data;

	assert_true(event->time >= pass->time);
	pass->time = event->time;
	pass->events++;
	memcpy(&pass->last, event, offsetof(struct event, as) + ev_infos[event->type].size);
	return 0;
}

static int count_gap(void *data, const struct event_gap *gap)
{
	struct pass *pass = data;

	pass->last_gap = *gap;
	++*(gap->cause == GAP_DAMAGED ? &pass->damaged : &pass->gaps);
	return 0;
}

static int compare_event(void *data, const struct event *event)
{
	const struct event *written;

	assert_in_range(event->time - START, 0, EVENTS - 1);
	written = &events[event->time - START];
	assert_int_equal(event->type, written->type);
	assert_string_equal(event->source->host, written->source->host);
	assert_string_equal(event->source->device, written->source->device);
	assert_int_equal(event->source->pid, written->source->pid);
	assert_memory_equal(&event->as, &written->as, ev_infos[event->type].size);
	return count_event(data, event);
}

static int compare_gap(void *data, const struct event_gap *gap)
{
	struct event_gap written;

	if (gap->cause == GAP_DAMAGED)
		return count_gap(data, gap);
	assert_int_equal(((struct pass *)data)->time - START, gap->count);
	written = gap_after(&events[gap->count]);
	assert_true(gap->begin == written.begin && gap->end == written.end &&
		    gap->host_index == written.host_index && gap->pid == written.pid &&
		    gap->pid_ns == written.pid_ns && gap->cause == written.cause &&
		    gap->data_only && !gap->lower_bound && !gap->open_ended);
	return count_gap(data, gap);
}

static struct pass run(struct reader *reader, bool compare)
{
	struct pass pass = {};
	const struct reader_visitor visitor = { compare ? compare_event : count_event,
						compare ? compare_gap : count_gap, .data = &pass };

	assert_non_null(reader);
	assert_int_equal(reader_run(reader, READER_ALL, &visitor, &error), 0);
	return pass;
}

static void every_event_and_gap_comes_back(void **state)
{
	struct reader *reader = open_path("original");
	struct pass pass = run(reader, true);

	assert_int_equal(pass.events, EVENTS);
	assert_int_equal(pass.gaps, EVENTS / GAP_EVERY);
	assert_false(reader_incomplete(reader));
	assert_int_equal(reader_host_end(reader, 2), START + EVENTS);
	assert_true(reader_host_records(reader, 2, EV_POST_SEND));
	assert_false(reader_host_records(reader, 2, EV_POST_RECV));

	reader_correct_clock(reader, 1, NS_PER_S);
	reader_correct_drift(reader, 1, 0.5, START);
	pass = run(reader, false);
	assert_int_equal(pass.events, EVENTS);
	assert_string_equal(pass.last.source->host, "b");
	assert_in_range(pass.time - START - NS_PER_S, EVENTS * 1.4, EVENTS * 1.5);
	assert_int_equal(reader_digest_time(reader, 0, 1, START + 100), START + NS_PER_S + 150);
	reader_close(reader);
}

static int keep_sends(void *writer, const struct event *event)
{
	return event->type == EV_POST_SEND && event_writer_add_event(writer, event);
}

static void a_reduced_copy_has_the_same_totals_and_its_sections(void **state)
{
	struct reader *whole = open_path("original"), *reduced;
	FILE *out = fopen("reduced", "w");
	struct event_writer *writer = event_writer_create(out);
	struct bytes section = {};
	struct bytes_cursor from;

	assert_int_equal(reader_run(whole, READER_ALL,
				    &(struct reader_visitor){ keep_sends, .data = writer }, &error),
			 0);
	bytes_put_signed(&section, INT64_MIN);
	bytes_put_text(&section, "text");
	assert_int_equal(event_writer_add_section(writer, "notes", &section), 0);
	assert_int_equal(event_writer_finish(writer, whole, &error), 0);
	event_writer_free(writer);
	fclose(out);

	reduced = open_path("reduced");
	assert_int_equal(run(reduced, true).events, reader_totals(whole)->by_type[EV_POST_SEND]);
	assert_memory_equal(reader_totals(reduced), reader_totals(whole),
			    offsetof(struct reader_totals, first_time));
	assert_int_equal(reader_digest_section(reduced, 0, "other", &section, &error), 0);
	assert_int_equal(reader_digest_section(reduced, 0, "notes", &section, &error), 1);
	from = bytes_read(&section);
	assert_true(bytes_get_signed(&from) == INT64_MIN);
	assert_string_equal(bytes_get_text(&from), "text");
	assert_false(from.failed);
	assert_int_equal(bytes_get_number(&from), 0);
	assert_true(from.failed);
	free(section.data);
	reader_close(whole);
	reader_close(reduced);
}

static void damage_costs_a_block_and_changes_no_event(void **state)
{
	size_t blocks = 0, files = 0;

	for (size_t at = 0; at < original.size; at += at < 12 ? 1 : original.size / 40) {
		struct reader *reader;
		struct pass pass;

		/* From the end too, where the directory is. */
		size_t place = at % 2 ? original.size - 1 - at : at;

		original.data[place] ^= 0x10;
		put_file("bad.digest", original.data, original.size);
		original.data[place] ^= 0x10;
		reader = open_path("bad.digest");
		if (!reader) {
			assert_non_null(strstr(error.text, "bad.digest is"));
			files++;
			continue;
		}
		pass = (struct pass){};
		assert_int_equal(reader_run(reader, READER_ALL,
					    &(struct reader_visitor){ compare_event, count_gap,
								      .data = &pass },
					    &error),
				 0);
		assert_in_range(pass.events, EVENTS - 200, EVENTS);
		assert_int_equal(pass.damaged, pass.events < EVENTS);
		assert_int_equal(reader_incomplete(reader), pass.damaged);
		blocks += pass.damaged;
		reader_close(reader);
	}
	assert_true(blocks > 20 && files > 5);
	put_file("bad.digest", original.data, original.size / 2);
	assert_null(open_path("bad.digest"));
	assert_non_null(strstr(error.text, "truncated"));
}

static size_t put_frame(struct bytes *file, const void *data, size_t size)
{
	size_t most = ZSTD_compressBound(size);

	size = ZSTD_compress(bytes_reserve(file, most), most, data, size, 1);
	file->size += size;
	return size;
}

/* Of a release that has another event, other fields in another order, and more entries. */
/* clang-format off */
static const char foreign_block[] =
	"\0\1\1\1\2" /* an event that is unknown */
	"\5\2\7\42later\0\201\1" /* a post_send */
	"\1\2\4\2" /* the next wr_id */
	"\1\4\3eaten\0\6"; /* a gap */
static const char foreign_directory[] =
	"type\0\14novelty\0\1x\0n"
	"type\0\40post_send\0\3qp_num\0nmood\0twr_id\0n"
	"type\0\34ibvtrace:gap\0\2cause\0tcount\0n"
	"weather\0\2ab"
	"host\0\51z\0\0\0\0\0novelty post_send \0\1\11\0rxe\0d\0\4\11?\144\7++";
/* clang-format on */

/* The block's size takes the place of the question mark. */
static void write_foreign(const char *block, const char *directory)
{
	char copy[sizeof(foreign_directory) - 1];
	struct bytes file = {};
	uint64_t size;

	bytes_put(&file, "\x89IBVTRC\n\1", 9);
	memcpy(copy, directory, sizeof(copy));
	copy[(const char *)memchr(foreign_directory, '?', sizeof(copy)) - foreign_directory] =
		(char)put_frame(&file, block, sizeof(foreign_block) - 1);
	size = htole64(put_frame(&file, copy, sizeof(copy)));
	bytes_put(&file, &size, sizeof(size));
	bytes_put(&file, "\x89IBVTRC\n", 8);
	put_file("foreign", file.data, file.size);
	free(file.data);
}

static void events_and_fields_are_found_by_name(void **state)
{
	struct reader *reader;
	struct pass pass;

	write_foreign(foreign_block, foreign_directory);
	reader = open_path("foreign");
	pass = run(reader, false);
	assert_false(reader_incomplete(reader));
	assert_int_equal(pass.events, 2);
	assert_int_equal(pass.last.time, 106);
	assert_int_equal(pass.last.type, EV_POST_SEND);
	assert_int_equal(pass.last.source->pid, 9);
	assert_int_equal(pass.last.as.post_send.qp_num, 17);
	assert_int_equal(pass.last.as.post_send.wr_id, (uint64_t)-64);
	assert_int_equal(pass.last.as.post_send.length, 0);
	assert_int_equal(pass.last_gap.cause, GAP_MISSING);
	assert_int_equal(pass.last_gap.count, 3);
	assert_true(reader_host_records(reader, 0, EV_POST_SEND));
	reader_close(reader);
}

static void nonsense_under_a_good_checksum_is_safe(void **state)
{
	int rounds = atoi(getenv("ROUNDS") ?: "100");

	while (rounds--) {
		char block[sizeof(foreign_block)], directory[sizeof(foreign_directory)];
		struct reader *reader;

		memcpy(block, foreign_block, sizeof(block));
		memcpy(directory, foreign_directory, sizeof(directory));
		if (rounds % 2)
			block[nrand48(seed) % sizeof(block)] = (char)nrand48(seed);
		else
			directory[nrand48(seed) % sizeof(directory)] = (char)nrand48(seed);
		write_foreign(block, directory);
		reader = open_path("foreign");
		if (reader)
			assert_true(run(reader, false).events < sizeof(block));
		else
			assert_non_null(strstr(error.text, "damaged"));
		reader_close(reader);
	}
}

/* Each rank's recording has measured its machine's clock a little differently. */
static void write_rank(int rank)
{
	char path[32], boot[] = { (char)('A' + rank % 2), '\0' };
	struct event event = { .type = EV_POST_SEND, .as.post_send.wr_id = rank };
	struct sources own = {};
	struct event_writer *writer;
	int64_t shift, offset = rank / 2 * -1000;
	FILE *out;

	snprintf(path, sizeof(path), "ranks/%d", rank);
	out = fopen(path, "w");
	writer = event_writer_create(out);
	sources_add_machine(&own, (struct recorded_machine){ "clone", boot, offset, 1, 2 * START },
			    all_recorded, &shift);
	event.source = sources_get(&own, &(struct event_source){ NULL, "rxe", "", 1 + rank });
	event_writer_set_block_size(writer, 1);
	for (int i = 0; i < 3; i++) {
		event.time = START + i * NS_PER_S + rank + offset;
		event_writer_add_event(writer, &event);
	}
	event_writer_add_host(writer, &own, 0);
	assert_int_equal(event_writer_close(writer), 0);
	event_writer_free(writer);
	sources_free(&own);
	fclose(out);
}

static int check_rank(void *data, const struct event *event)
{
	uint64_t rank = event->as.post_send.wr_id;

	assert_int_equal(event->time % NS_PER_S, rank);
	assert_string_equal(event->source->host, rank % 2 ? "clone#2" : "clone");
	return count_event(data, event);
}

/* It lowers a limit for good, so it comes last. */
static void more_files_than_descriptors_share_their_machines_clocks(void **state)
{
	const int ranks = 300;
	struct reader *reader;
	struct pass pass = {};

	assert_int_equal(mkdir("ranks", 0700), 0);
	for (int rank = 0; rank < ranks; rank++)
		write_rank(rank);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, 100 }), 0);
	reader = reader_open((const char *[]){ "ranks", "ranks/7" }, 2, &error);
	assert_non_null(reader);
	assert_int_equal(reader_run(reader, READER_ALL,
				    &(struct reader_visitor){ check_rank, .data = &pass }, &error),
			 0);
	assert_int_equal(pass.events, 3 * ranks);
	reader_close(reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_and_gap_comes_back),
		cmocka_unit_test(a_reduced_copy_has_the_same_totals_and_its_sections),
		cmocka_unit_test(damage_costs_a_block_and_changes_no_event),
		cmocka_unit_test(events_and_fields_are_found_by_name),
		cmocka_unit_test(nonsense_under_a_good_checksum_is_safe),
		cmocka_unit_test(more_files_than_descriptors_share_their_machines_clocks),
	};

	return cmocka_run_group_tests(tests, write_original, remove_files);
}
