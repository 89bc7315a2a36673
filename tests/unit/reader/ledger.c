// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* losses.c, window.c and delivery.c together, with no trace and no second process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyze/reader/losses.h"
#include "analyze/reader/reader.h"
#include "tests/reader/batches.h"

#define ROOM (96 << 20)
#define MS ((int64_t)NS_PER_MS)

static const struct event_source source = { "a", "rxe", "rxe0", 71 };

static int format;

static struct rig {
	struct batch_maker maker;
	struct event batch;
	char *frames;
	struct frame_queue queue;
	struct delivery delivery;
	struct window window;
	struct loss_counter losses;
	/* Once finished */
	uint64_t by_type[EV_TYPES];
	uint64_t lost;
	bool lower_bound;
	bool control_lost;
} rig;

static int set_up(void **state)
{
	rig = (struct rig){ .frames = malloc(ROOM) };
	rig.queue = (struct frame_queue){ .at = rig.frames, .end = rig.frames + ROOM };
	rig.delivery = (struct delivery){ &rig.queue, READER_ALL };
	rig.window = (struct window){ &rig.delivery, 2 * NS_PER_S };
	rig.losses.window = &rig.window;
	return !rig.frames;
}

static int tear_down(void **state)
{
	map_clear(&rig.losses.hosts, free);
	map_clear(&rig.losses.processes, free);
	map_clear(&rig.losses.threads, free);
	map_clear(&rig.delivery.failures[0], free);
	map_clear(&rig.delivery.failures[1], free);
	free(rig.window.runs.items);
	free(rig.frames);
	return 0;
}

#define for_each_frame(name)                                                               \
	for (struct frame *name = (struct frame *)rig.frames; (char *)name < rig.queue.at; \
	     name = (struct frame *)((char *)name + name->size))

static void add(int64_t time, enum ev_type type, union ev_any as)
{
	assert_int_equal(
		losses_add_event(&rig.losses, &(struct event){ time, &source, type, as }, 0), 0);
}

static void pack(int64_t stamp, enum ev_type type, union ev_any as)
{
	batch_add(&rig.maker, &rig.batch.as.batch, format, stamp, type, &as);
}

/* Adds what has been packed. */
static void add_batch(int64_t time, uint32_t tid, uint64_t first)
{
	rig.batch.source = &source;
	rig.batch.as.batch =
		(struct ev_batch){ first, 0, 0, 1 << 30, 1 << 30, tid, rig.batch.as.batch.count };
	batch_finish(&rig.maker, &rig.batch);
	add(time, EV_BATCH, rig.batch.as);
	rig.batch.as.batch.count = 0;
}

/* Sends stamped from `stamp` on, `step` apart, each with its stamp as its wr_id. */
static void add_sends(int64_t time, uint32_t tid, uint64_t first, size_t count, int64_t stamp,
		      int step)
{
	for (size_t i = 0; i < count; i++, stamp += step)
		pack(stamp, EV_POST_SEND, (union ev_any){ .post_send = { .wr_id = stamp } });
	add_batch(time, tid, first);
}

static void lose(int64_t time, uint64_t count, unsigned int classes)
{
	struct event_gap gap = { time, time + 1, .count = count };

	assert_int_equal(losses_add_gap(&rig.losses, gap, classes), 0);
}

static void exit_after(int64_t time, uint64_t records)
{
	add(time, EV_PROCESS_EXIT, (union ev_any){ .process_exit = { records } });
}

static void finish(void)
{
	int64_t time = 0;

	losses_finish(&rig.losses);
	for_each_frame(frame) {
		if (frame->kind == FRAME_GAP) {
			rig.lost += frame->gap.count;
			rig.lower_bound |= frame->gap.lower_bound;
			rig.control_lost |= !frame->gap.data_only;
			continue;
		}
		assert_true(frame->event.time >= time);
		time = frame->event.time;
		rig.by_type[frame->event.type]++;
	}
}

static void assert_true_times(void)
{
	for_each_frame(frame)
		if (frame->kind == FRAME_EVENT && frame->event.type == EV_POST_SEND)
			assert_int_equal(frame->event.time, frame->event.as.post_send.wr_id);
}

static void threads_are_merged_at_their_true_times(void **state)
{
	unsigned short seed[3] = { 5, 6, 7 };
	struct {
		int64_t since;
		uint64_t next;
	} threads[9] = {};
	uint64_t total = 0;

	/* More than the window holds when it is patient, so it must also hurry. */
	for (int64_t now = MS; total < 350000; now += 20000) {
		uint32_t tid = nrand48(seed) % ARRAY_SIZE(threads);
		size_t count = 1 + nrand48(seed) % FORMAT1_BATCH_RECORDS;
		int64_t since =
			threads[tid].since > now - 10 * MS ? threads[tid].since : now - 10 * MS;

		add_sends(now, tid, threads[tid].next, count, since, (now - since) / count);
		add(now, EV_ALLOC_PD, (union ev_any){});
		threads[tid].since = now;
		threads[tid].next += count;
		total += count;
		assert_in_range(rig.window.bytes, 0, 17 << 20);
	}
	finish();
	assert_int_equal(rig.by_type[EV_POST_SEND], total);
	assert_int_equal(rig.lost, 0);
	assert_true_times();
}

static void a_starved_thread_is_waited_for(void **state)
{
	add_sends(500 * MS, 1, 0, 10, 490 * MS, 1);
	add_sends(1900 * MS, 2, 0, 10, 1 * MS, 1);
	finish();
	assert_true_times();
}

static void a_batch_that_misses_the_window_is_still_counted(void **state)
{
	add_sends(500 * MS, 1, 0, 10, 490 * MS, 1);
	add_sends(5000 * MS, 1, 10, 10, 4990 * MS, 1);
	add_sends(9000 * MS, 2, 0, 10, 1 * MS, 1);
	finish();
	assert_int_equal(rig.by_type[EV_POST_SEND], 30);
}

static void first_middle_and_last_losses_are_counted_exactly(void **state)
{
	add(1, EV_OPEN_DEVICE, (union ev_any){});
	lose(2, 4, READER_CLASS(PACKED) | READER_CLASS(STAGE));
	add_sends(200, 1, 7, 10, 100, 1);
	add_sends(400, 1, 117, 10, 300, 1);
	/* 20 more of this thread's, and all 5 of another's. */
	exit_after(500, 127 + 20 + 5);
	finish();
	assert_int_equal(rig.lost, 7 + 100 + 20 + 5);
	assert_false(rig.lower_bound);
	assert_false(rig.control_lost);
}

static void a_gap_comes_between_the_records_around_it(void **state)
{
	int before = 0;

	add_sends(200, 1, 0, 10, 100, 1);
	add_sends(400, 1, 50, 10, 300, 1);
	finish();
	for_each_frame(frame) {
		if (frame->kind != FRAME_GAP) {
			before++;
			continue;
		}
		assert_int_equal(before, 10);
		assert_int_equal(frame->gap.begin, 109);
		assert_int_equal(frame->gap.end, 300);
		assert_int_equal(frame->gap.pid, 71);
	}
	assert_int_equal(rig.lost, 40);
}

static void without_an_exit_the_count_is_a_lower_bound(void **state)
{
	add(1, EV_OPEN_DEVICE, (union ev_any){});
	add_sends(200, 1, 0, 10, 100, 1);
	lose(201, 3, READER_CLASS(PACKED));
	finish();
	assert_int_equal(rig.lost, 3);
	assert_true(rig.lower_bound);
}

static void an_earlier_recordings_records_are_no_loss(void **state)
{
	add(1, EV_STATE_QP, (union ev_any){});
	add_sends(200, 1, 5000, 10, 100, 1);
	exit_after(500, 9000);
	finish();
	assert_int_equal(rig.lost, 0);
	assert_false(rig.lower_bound);
}

static void nor_are_they_counted_when_there_is_loss(void **state)
{
	add(1, EV_STATE_QP, (union ev_any){});
	lose(2, 1, READER_CLASS(PACKED));
	add_sends(200, 1, 5000, 10, 100, 1);
	add_sends(400, 1, 5040, 10, 300, 1);
	exit_after(500, 5050);
	finish();
	assert_int_equal(rig.lost, 30);
	assert_true(rig.lower_bound);
}

static void loss_in_a_channel_with_other_events_is_a_lower_bound(void **state)
{
	add(1, EV_OPEN_DEVICE, (union ev_any){});
	lose(2, 2, READER_CLASS(PACKED) | READER_CONTROL);
	add_sends(200, 1, 30, 10, 100, 1);
	exit_after(500, 40);
	finish();
	assert_int_equal(rig.lost, 30);
	assert_true(rig.lower_bound);
	assert_true(rig.control_lost);
}

static void a_repeated_batch_counts_once_and_a_reused_tid_anew(void **state)
{
	add_sends(200, 1, 0, 10, 100, 1);
	add_sends(201, 1, 0, 10, 100, 1);
	add_sends(400, 1, 0, 5, 300, 1);
	exit_after(500, 15);
	finish();
	assert_int_equal(rig.by_type[EV_POST_SEND], 15);
	assert_int_equal(rig.lost, 0);
}

static void alike_failures_count_once_each_whichever_copies_survive(void **state)
{
	struct ev_completion flush = { .qp_num = 17, .status = 5 }, echo = flush;
	uint64_t packed = 0;

	echo.echo = 1;
	for (int64_t i = 0, time = 100; i < 50; i++, time += 100) {
		if (i % 3) {
			pack(time, EV_COMPLETION, (union ev_any){ .completion = flush });
			add_batch(time + 1, 1, packed++);
		}
		if (i % 2)
			add(time + 2, EV_COMPLETION, (union ev_any){ .completion = echo });
		add(time + 3, EV_COMPLETION_ERROR, (union ev_any){ .completion = echo });
		add(time + 4, EV_POST_SEND, (union ev_any){ .post_send = { .echo = 1 } });
	}
	add(9000, EV_COMPLETION_ERROR, (union ev_any){ .completion = flush });
	finish();
	assert_int_equal(rig.by_type[EV_COMPLETION], 51);
	assert_int_equal(rig.by_type[EV_COMPLETION_ERROR], 0);
	assert_int_equal(rig.by_type[EV_POST_SEND], 0);
}

static void a_storm_of_failures_takes_bounded_memory(void **state)
{
	for (uint64_t i = 0; i < 140000; i++) {
		union ev_any as = { .completion = { .wr_id = i, .status = 5 } };

		add(2 * i, EV_COMPLETION, as);
		as.completion.echo = 1;
		add(2 * i + 1, EV_COMPLETION_ERROR, as);
	}
	finish();
	assert_int_equal(rig.by_type[EV_COMPLETION], 140000);
	assert_in_range(rig.delivery.failures[0].count + rig.delivery.failures[1].count, 1,
			1 << 17);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_are_merged_at_their_true_times),
		TEST(a_starved_thread_is_waited_for),
		TEST(a_batch_that_misses_the_window_is_still_counted),
		TEST(first_middle_and_last_losses_are_counted_exactly),
		TEST(a_gap_comes_between_the_records_around_it),
		TEST(without_an_exit_the_count_is_a_lower_bound),
		TEST(an_earlier_recordings_records_are_no_loss),
		TEST(nor_are_they_counted_when_there_is_loss),
		TEST(loss_in_a_channel_with_other_events_is_a_lower_bound),
		TEST(a_repeated_batch_counts_once_and_a_reused_tid_anew),
		TEST(alike_failures_count_once_each_whichever_copies_survive),
		TEST(a_storm_of_failures_takes_bounded_memory),
	};
	int failed = 0;

	for (format = 1; format <= EV_FORMAT; format++)
		failed += cmocka_run_group_tests(tests, NULL, NULL);
	return failed;
}
