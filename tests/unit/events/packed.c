// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Batches are written, read again and damaged. SEED=N draws other cases, and ROUNDS=N more. */
#include <stdlib.h>

#include "format/events/unpacker.h"
#include "tests/reader/batches.h"
#include "tests/unit/unit.h"

#define MOST_RECORDS (PACKED_BATCH_ROOM / PACKED_HEAD_BYTES)

static const enum ev_type types[] = { EV_POST_SEND,  EV_POST_RECV,     EV_POST_SGE,
				      EV_COMPLETION, EV_REQ_NOTIFY_CQ, EV_CQ_EVENT };
static const struct event_source source = { "a", "rxe", "rxe0", 71, .pid_ns = 5 };

static unsigned short seed[3] = { 3, 1, 4 };
static int rounds = 1;
static struct batch_maker maker;
static struct event batch = { .source = &source };
static struct ev_batch *const header = &batch.as.batch;
static struct event written[MOST_RECORDS]; /* `time` is the stamp */
static size_t written_count;

static uint64_t draw(uint64_t limit)
{
	uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);

	return limit ? bits % limit : bits;
}

/* Of any size and either sign, and often at the edge of a size. */
static uint64_t draw_number(void)
{
	uint64_t number = draw(2) ? draw(0) >> draw(64) : (1ULL << draw(64)) - draw(2);

	return draw(2) ? number : -number;
}

/* Returns whether the batch is full. */
static bool put(int format, uint64_t stamp, enum ev_type type, union ev_any as)
{
	size_t before = batch_size(&maker);
	bool full = batch_add(&maker, header, format, stamp, type, &as);

	assert_in_range(batch_size(&maker) - before, 0, PACKED_RECORD_ROOM - sizeof(uint64_t));
	written[written_count++] = (struct event){ (int64_t)stamp, .type = type, .as = as };
	return full;
}

static bool is_intact(void)
{
	return unpacker_is_intact(header, source.pid, source.pid_ns, source.device);
}

static void expect_event(const struct unpacker *unpacker, const struct event *expected)
{
	static struct ev_field fields[EV_TYPES][EV_MAX_FIELDS];
	static int counts[EV_TYPES];
	enum ev_type type = expected->type;
	union ev_any event;

	assert_int_equal(unpacker->stamp, expected->time);
	assert_int_equal(unpacker_event(unpacker, &event), type);
	counts[type] = counts[type] ?: ev_fields(type, fields[type]);
	for (const struct ev_field *field = fields[type]; field < fields[type] + counts[type];
	     field++)
		assert_memory_equal((char *)&event + field->offset,
				    (char *)&expected->as + field->offset,
				    ev_field_size(field->type));
}

static void begin_batch(void)
{
	*header = (struct ev_batch){};
	written_count = 0;
}

/* Finishes the batch, and expects from it all that was put in. Returns its size. */
static size_t round_trip(void)
{
	struct unpacker unpacker;
	struct ev_blob blob;
	void *room;

	batch_finish(&maker, &batch);
	blob = header->deltas.size ? header->deltas : header->records;
	assert_null(memchr(blob.data, 0, blob.size));
	assert_true(is_intact());
	room = malloc(unpacker_room(header));
	unpacker_open(&unpacker, header, room);
	for (size_t i = header->skip; i < written_count; i++) {
		assert_true(unpacker_next(&unpacker));
		expect_event(&unpacker, &written[i]);
		if (i == header->skip || i == written_count - 1)
			assert_int_equal(unpacker_last_stamp(&unpacker),
					 written[written_count - 1].time);
	}
	assert_false(unpacker_next(&unpacker));
	free(room);
	return blob.size;
}

/* Changes one field in `rarity` by a number of any size. */
static void change(enum ev_type type, union ev_any *event, unsigned int rarity)
{
	static struct ev_field fields[EV_TYPES][EV_MAX_FIELDS];
	static int counts[EV_TYPES];

	counts[type] = counts[type] ?: ev_fields(type, fields[type]);
	for (const struct ev_field *field = fields[type]; field < fields[type] + counts[type];
	     field++) {
		uint64_t value = 0;

		if (!strcmp(field->name, "echo") || draw(rarity))
			continue;
		memcpy(&value, (char *)event + field->offset, ev_field_size(field->type));
		value = draw(4) ? value + draw_number() : 0;
		memcpy((char *)event + field->offset, &value, ev_field_size(field->type));
	}
}

static uint32_t *qp_num_of(enum ev_type type, union ev_any *event)
{
	return type == EV_POST_SEND  ? &event->post_send.qp_num :
	       type == EV_POST_RECV  ? &event->post_recv.qp_num :
	       type == EV_POST_SGE   ? &event->post_sge.qp_num :
	       type == EV_COMPLETION ? &event->completion.qp_num :
				       NULL;
}

/* From nearly regular to wholly random, on one QP or on more than there are slots. */
static void fill_batch(int format, size_t most)
{
	union ev_any latest[ARRAY_SIZE(types)];
	unsigned int rarity = 1 << draw(8), qps = 1 << draw(11);
	uint64_t stamp = draw_number();
	bool full = false;

	memset(latest, 0, sizeof(latest));
	begin_batch();
	while (!full && written_count < most) {
		size_t kind = draw(ARRAY_SIZE(types));
		uint32_t *qp_num = qp_num_of(types[kind], &latest[kind]);

		change(types[kind], &latest[kind], rarity);
		if (qp_num && (format == 1 || draw(8)))
			*qp_num = draw(qps);
		if (qp_num && types[kind] == EV_COMPLETION && !draw(50))
			*qp_num = EV_UNKNOWN;
		if (types[kind] != EV_REQ_NOTIFY_CQ && types[kind] != EV_CQ_EVENT && draw(2))
			latest[kind].post_send.wr_id++; /* all four have it first */
		stamp += draw(rarity) ? draw(2) * draw(PACKED_MAX_TICKS + 3) : draw_number();
		full = put(format, stamp, types[kind], latest[kind]);
	}
}

static void every_field_survives_and_no_byte_is_zero(void **state)
{
	for (int round = 0; round < 150 * rounds; round++) {
		fill_batch(round % 3 ? EV_FORMAT : 1, round % 2 ? SIZE_MAX : 1 + draw(300));
		round_trip();
	}
}

static void records_that_were_sent_before_are_skipped(void **state)
{
	for (int round = 0; round < 20 * rounds; round++) {
		fill_batch(EV_FORMAT, 2 + draw(500));
		header->skip = 1 + draw(header->count - 1);
		header->count -= header->skip;
		round_trip();
	}
}

static void any_bytes_can_be_escaped(void **state)
{
	static uint8_t bytes[3 * PACKED_BLOCK_BYTES + 1], escaped[sizeof(bytes) + 4],
		again[sizeof(bytes)];

	for (size_t size = 1; size <= sizeof(bytes); size++) {
		size_t length;

		/* Each value in turn fills the bytes, or half of them. */
		for (size_t i = 0; i < size; i++)
			bytes[i] = size / 256 == 1 && draw(2) ? draw(256) : size;
		length = packed_escape(escaped, bytes, size);
		assert_int_equal(length,
				 size + (size + PACKED_BLOCK_BYTES - 1) / PACKED_BLOCK_BYTES);
		assert_null(memchr(escaped, 0, length));
		assert_int_equal(packed_unescape(again, escaped, length), size);
		assert_memory_equal(again, bytes, size);
	}
}

/* Each QP has its own keys and buffers, and goes round a ring of 8 parts of them. */
static size_t bytes_for_a_write(uint32_t qps, bool at_random)
{
	bool full = false;

	begin_batch();
	for (uint64_t i = 0; !full; i++) {
		uint64_t qp = i / 2 % qps, round = i / 2 / qps;
		uint64_t wr_id = at_random ? draw(0) : round, part = (qp * 8 + round % 8) << 20;
		union ev_any as = { .completion = { wr_id, 0x1200 + qp, .cq = 1, .opcode = 1 } };

		if (at_random || i % 2 == 0)
			as.post_send = (struct ev_post_send){
				.wr_id = wr_id,
				.addr = at_random ? draw(0) : 0x7f1234000000 + part,
				.remote_addr = at_random ? draw(0) : 0x7e9876000000 + part,
				.qp_num = 0x1200 + qp,
				.length = 1 << 20,
				.lkey = 0x184400 + 0x101 * qp,
				.rkey = 0x203300 + 0x101 * qp,
				.num_sge = 1,
				.send_flags = 2,
			};
		full = put(EV_FORMAT, 1000 * i,
			   at_random || i % 2 == 0 ? EV_POST_SEND : EV_COMPLETION, as);
	}
	return (round_trip() + written_count - 1) / written_count;
}

static void records_are_small(void **state)
{
	for (uint32_t qps = 1; qps <= 4096; qps *= 2)
		assert_in_range(bytes_for_a_write(qps, false), PACKED_HEAD_BYTES, 16);
	assert_in_range(bytes_for_a_write(1, true), 24, 32);
}

static void any_changed_bit_fails_the_check(void **state)
{
	struct ev_field fields[EV_MAX_FIELDS];
	int count = ev_fields(EV_BATCH, fields);

	fill_batch(EV_FORMAT, 20);
	round_trip();
	for (size_t bit = 0; bit < 8 * header->deltas.size; bit++) {
		maker.escaped[bit / 8] ^= 1 << bit % 8;
		assert_false(is_intact());
		maker.escaped[bit / 8] ^= 1 << bit % 8;
	}
	for (const struct ev_field *field = fields; field < fields + count; field++) {
		uint8_t *bytes = (uint8_t *)header + field->offset;

		for (size_t bit = 0;
		     field->type != EV_FIELD_BLOB && bit < 8 * ev_field_size(field->type); bit++) {
			bytes[bit / 8] ^= 1 << bit % 8;
			assert_false(is_intact());
			bytes[bit / 8] ^= 1 << bit % 8;
		}
	}
	assert_true(is_intact());
	assert_false(unpacker_is_intact(header, source.pid + 1, source.pid_ns, source.device));
	assert_false(unpacker_is_intact(header, source.pid, 0, source.device));
	assert_false(unpacker_is_intact(header, source.pid, source.pid_ns, "rxe1"));
	while (header->deltas.size--)
		assert_false(is_intact());
}

/* As if the check had let it through. The sanitizers see any access beyond `room`. */
static void damaged_records_are_safe_to_read(void **state)
{
	for (int round = 0; round < 1500 * rounds; round++) {
		struct unpacker unpacker;
		union ev_any event;
		uint32_t found = 0;
		void *room;

		fill_batch(EV_FORMAT, 1 + draw(30));
		for (uint64_t left = draw(4); left; left--)
			maker.packer.bytes[draw(batch_size(&maker))] = draw(256);
		maker.packer.position -= draw(2) * draw(batch_size(&maker));
		batch_finish(&maker, &batch);
		if (!draw(4))
			maker.escaped[draw(2) * draw(header->deltas.size)] = draw(256);
		header->count = draw(4) ? header->count : draw_number();
		header->skip = draw(4) ? 0 : draw_number();
		header->slots = draw(4) ? header->slots : draw_number();
		room = malloc(unpacker_room(header));
		unpacker_open(&unpacker, header, room);
		for (; unpacker_next(&unpacker); found++) {
			unpacker_event(&unpacker, &event);
			unpacker_last_stamp(&unpacker);
		}
		assert_in_range(found, 0, header->count);
		free(room);
	}
}

static uint64_t time_of(struct ev_batch pairs, uint64_t stamp)
{
	struct packed_slot room[1];
	struct unpacker unpacker;

	assert_int_equal(unpacker_room(&pairs), sizeof(room));
	unpacker_open(&unpacker, &pairs, room);
	return unpacker_time(&unpacker, stamp);
}

static void a_stamp_lies_between_its_batchs_pairs(void **state)
{
	struct ev_batch pairs = {
		.counter0 = 1000, .clock0 = 50, .counter1 = 4000, .clock1 = 1550
	};

	assert_int_equal(time_of(pairs, 1000), 50);
	assert_int_equal(time_of(pairs, 2000), 550);
	assert_int_equal(time_of(pairs, 4002), 1551);
	pairs.counter0 = pairs.counter1;
	assert_int_equal(time_of(pairs, 2000), 1550);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_survives_and_no_byte_is_zero),
		cmocka_unit_test(records_that_were_sent_before_are_skipped),
		cmocka_unit_test(any_bytes_can_be_escaped),
		cmocka_unit_test(records_are_small),
		cmocka_unit_test(any_changed_bit_fails_the_check),
		cmocka_unit_test(damaged_records_are_safe_to_read),
		cmocka_unit_test(a_stamp_lies_between_its_batchs_pairs),
	};

	seed[1] = atoi(getenv("SEED") ?: "1");
	rounds = atoi(getenv("ROUNDS") ?: "1");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
