// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The statistics take no event of a process that a digest has thinned. Its figures were gathered
 * from its whole trace, and are added here. Where the filter leaves something out, that is loaded
 * into a scratch value.
 */
#include "analyze/digest/figures.h"

#include "analyze/stats/internal.h"

/* The most bins in a process's series. */
#define SAVED_BINS 64

CARRY_RESTS_ON(HISTOGRAM_BITS, 5);
CARRY_RESTS_ON(SERIES_COARSENING, 2);

/* A set of opcodes is stored as bits: these two, and then each enum ibv_wr_opcode. */
enum {
	BIT_RECV,
	BIT_UNKNOWN,
	BIT_OPCODES,
};

static uint64_t bit_of_slot(unsigned int slot)
{
	return 1ULL << (slot == OPCODE_RECV    ? BIT_RECV :
			slot == OPCODE_UNKNOWN ? BIT_UNKNOWN :
						 BIT_OPCODES + slot);
}

/* Of the lowest bit. A later release may know more opcodes. */
static unsigned int slot_of_bits(uint64_t bits)
{
	unsigned int bit = __builtin_ctzll(bits);

	return bit == BIT_RECV	  ? OPCODE_RECV :
	       bit == BIT_UNKNOWN ? OPCODE_UNKNOWN :
				    MIN(bit - BIT_OPCODES, OPCODE_UNKNOWN);
}

static struct stats *stats_of(struct carrier *carrier)
{
	return codec_of(carrier)->stats;
}

static void carry_sum(struct carrier *carrier, uint64_t *sum)
{
	uint64_t value = carrier->number(carrier, *sum);

	*sum += carrier->loading ? value : 0;
}

/* Makes room for the buckets that follow, at once. */
static int reserve_buckets(struct bytes_cursor in, size_t used, struct histogram *into)
{
	uint64_t first = bytes_get_number(&in), last = first;

	while (--used) {
		bytes_get_number(&in);
		last += bytes_get_number(&in);
	}
	return first <= last && last < HISTOGRAM_BUCKETS ?
		       counters_cover(&into->buckets, first, last) :
		       0;
}

/* `into` may be NULL. Each bucket in use follows as its step from the last, and its count. */
static void load_histogram(struct codec *codec, struct histogram *into)
{
	struct bytes_cursor *in = &codec->loaded;
	size_t used = bytes_get_count(in);
	uint64_t sum, min, max, bucket = 0;

	if (!used)
		return;
	sum = bytes_get_number(in);
	min = bytes_get_number(in);
	max = bytes_get_number(in);
	if (into) {
		into->min = into->count ? MIN(into->min, min) : min;
		into->max = MAX(into->max, max);
		into->sum += sum;
		codec->stats->out_of_memory |= reserve_buckets(*in, used, into) != 0;
	}
	for (; used; used--) {
		uint64_t step = bytes_get_number(in), count = bytes_get_number(in);

		bucket += step;
		if (into && bucket < HISTOGRAM_BUCKETS &&
		    histogram_add_to_bucket(into, bucket, count))
			codec->stats->out_of_memory = true;
	}
}

static void save_histogram(struct bytes *out, const struct histogram *histogram)
{
	uint32_t used = 0, last = 0;

	for (uint32_t b = histogram_first(histogram); b < histogram_end(histogram); b++)
		used += histogram_at(histogram, b) != 0;
	bytes_put_number(out, used);
	if (!used)
		return;
	bytes_put_number(out, histogram->sum);
	bytes_put_number(out, histogram->min);
	bytes_put_number(out, histogram->max);
	for (uint32_t b = histogram_first(histogram); b < histogram_end(histogram); b++) {
		if (!histogram_at(histogram, b))
			continue;
		bytes_put_number(out, b - last);
		bytes_put_number(out, histogram_at(histogram, b));
		last = b;
	}
}

static void carry_histogram(struct carrier *carrier, struct histogram *histogram)
{
	if (carrier->loading)
		load_histogram(codec_of(carrier), histogram);
	else
		save_histogram(&codec_of(carrier)->saved, histogram);
}

static void carry_qp_opcodes(struct carrier *carrier, struct stats_qp *entry, bool selected)
{
	uint64_t bits = 0;

	for (unsigned int slot = 0; slot < OPCODE_SLOTS; slot++)
		bits |= entry->opcode_places[slot] ? bit_of_slot(slot) : 0;
	for (CARRY(carrier, bits); bits; bits &= bits - 1) {
		struct opcode_count scratch, *count = NULL;

		if (selected)
			count = stats_obtain_opcode(stats_of(carrier), entry, slot_of_bits(bits));
		if (!count)
			*(count = &scratch) = (struct opcode_count){};
		carry_sum(carrier, &count->completed);
		carry_sum(carrier, &count->bytes);
	}
}

static void carry_qps(struct carrier *carrier, const struct process *process)
{
	array_for_each(&process->qps, qp) {
		struct stats_qp scratch = {},
				*found = stats_obtain_qp(stats_of(carrier), &(*qp)->pub);
		struct stats_qp *entry = found ?: &scratch;

		CARRY_TIME(carrier, entry->first);
		CARRY_TIME(carrier, entry->last);
		carry_sum(carrier, &entry->delivered);
		carry_sum(carrier, &entry->delivered_bytes);
		carry_sum(carrier, &entry->unsized_recvs);
		carry_qp_opcodes(carrier, entry, found);
		/* The model has counted the requests that were kept. */
		if (carrier->loading)
			histogram_clear(&(*qp)->pub.latency);
		carry_histogram(carrier, &(*qp)->pub.latency);
	}
}

static void carry_opcodes(struct carrier *carrier, const struct process *process)
{
	struct stats_opcode *opcodes = stats_of(carrier)->opcodes;
	uint64_t bits = 0;

	for (unsigned int slot = 0; slot < OPCODE_SLOTS; slot++) {
		struct stats_opcode *opcode = &opcodes[slot];

		stats_end_run(stats_of(carrier), opcode, 0);
		if (opcode->sizes.count || opcode->latency.count || opcode->unsized)
			bits |= bit_of_slot(slot);
	}
	for (CARRY(carrier, bits); bits; bits &= bits - 1) {
		struct stats_opcode *opcode = &opcodes[slot_of_bits(bits)];

		carry_histogram(carrier, &opcode->sizes);
		carry_histogram(carrier, &opcode->latency);
		carry_sum(carrier, &opcode->unsized);
	}
}

static void carry_slowest(struct carrier *carrier, const struct process *process)
{
	struct stats *stats = stats_of(carrier);
	size_t count = carry_count(carrier, stats->slow_count);

	for (size_t i = 0; i < count; i++) {
		struct stats_slow slow =
			carrier->loading ? (struct stats_slow){} : stats->slowest[i];
		size_t place = 0;

		while (slow.qp && &process->qps.items[place]->pub != slow.qp)
			place++;
		CARRY(carrier, place);
		CARRY(carrier, slow.latency);
		CARRY_TIME(carrier, slow.request.posted);
		CARRY(carrier, slow.request.wr_id);
		CARRY(carrier, slow.request.length);
		CARRY(carrier, slow.request.opcode);
		if (!carrier->loading || place >= process->qps.count)
			continue;
		slow.qp = &process->qps.items[place]->pub;
		slow.request.id = ++carrier->model->requests;
		if (filter_has_qp(stats->filter, slow.qp))
			stats_add_slow(stats, &(struct model_retired){ .qp = slow.qp,
								       .request = &slow.request,
								       .latency = slow.latency });
	}
}

static void carry_timed(struct carrier *carrier, bool stages)
{
	struct stats *stats = stats_of(carrier);
	size_t count = carry_count(carrier, stages ? stats->stages.count : stats->calls.count);

	for (size_t i = 0; i < count; i++) {
		struct stats_timed scratch = {}, *timed = &scratch;

		if (!carrier->loading)
			timed = stages ? stats->stages.items[i] : stats->calls.items[i];
		carry_text(carrier, timed->name, sizeof(timed->name));
		if (carrier->loading && !(timed = stats_obtain_timed(stats, stages, scratch.name)))
			return;
		carry_sum(carrier, &timed->failed);
		carry_histogram(carrier, &timed->durations);
	}
}

static void carry_calls(struct carrier *carrier, const struct process *process)
{
	struct stats_process *entry = stats_obtain_process(stats_of(carrier), &process->pub);

	if (!entry)
		return;
	carry_sum(carrier, &entry->registration.count);
	carry_sum(carrier, &entry->registration.failed);
	carry_sum(carrier, &entry->registration.bytes);
	carry_sum(carrier, &entry->registration.total_ns);
	carry_timed(carrier, false);
	carry_timed(carrier, true);
}

/* The counts of a bin that add up. */
static const size_t bin_sums[] = {
	offsetof(struct series_bin, sends),	offsetof(struct series_bin, send_bytes),
	offsetof(struct series_bin, delivered), offsetof(struct series_bin, delivered_bytes),
	offsetof(struct series_bin, recvs),	offsetof(struct series_bin, recv_bytes),
	offsetof(struct series_bin, errors),
};

static uint64_t *bin_sum(struct series_bin *bin, size_t which)
{
	return (uint64_t *)((char *)bin + bin_sums[which]);
}

static void save_bin(struct bytes *out, struct series_bin *bin)
{
	for (size_t i = 0; i < ARRAY_SIZE(bin_sums); i++)
		bytes_put_number(out, *bin_sum(bin, i));
	bytes_put_number(out, bin->max_depth);
	bytes_put_number(out, bin->max_latency);
	for (uint32_t bucket = 0, next = 0; bucket < SERIES_BUCKETS; bucket++) {
		if (!bin->latencies[bucket])
			continue;
		bytes_put_number(out, bin->latencies[bucket]);
		bytes_put_number(out, bucket - next);
		next = bucket + 1;
	}
	bytes_put_number(out, 0);
}

/* A saved bin lies across two of the series at most, which share its counts in proportion. */
static void load_bin(struct bytes_cursor *in, struct series *series, int64_t begin, int64_t width)
{
	struct series_bin *last = series_bin_at(series, begin + width - 1);
	struct series_bin *first = series_bin_at(series, begin), *most;
	int64_t border = series->start + ((last - series->bins) << series->shift);
	double part = first == last ? 1 : (double)(border - begin) / (double)width;
	uint64_t depth, latency, count, bucket = 0;

	most = part >= 0.5 ? first : last;
	for (size_t i = 0; i < ARRAY_SIZE(bin_sums); i++) {
		uint64_t sum = bytes_get_number(in);
		uint64_t early = first == last ? sum : (uint64_t)(part * (double)(sum >> 1) * 2);

		*bin_sum(first, i) += early;
		*bin_sum(last, i) += sum - early;
	}
	depth = bytes_get_number(in);
	latency = bytes_get_number(in);
	most->max_depth = MAX(most->max_depth, depth);
	most->max_latency = MAX(most->max_latency, latency);
	for (; (count = bytes_get_number(in)); bucket++) {
		bucket += bytes_get_number(in);
		if (bucket < SERIES_BUCKETS)
			most->latencies[bucket] = MIN(most->latencies[bucket] + count, UINT32_MAX);
	}
}

static void carry_series(struct carrier *carrier, const struct process *process)
{
	struct series *series = &stats_of(carrier)->series;
	struct codec *codec = codec_of(carrier);
	unsigned int shift;
	int64_t start;
	size_t count;

	while (!carrier->loading && series->used > SAVED_BINS)
		series_coarsen(series, series->shift + 1);
	start = carrier->time(carrier, series->used ? series->start : 0);
	shift = carrier->number(carrier, series->shift);
	count = carry_count(carrier, series->used);
	for (size_t i = 0; !carrier->loading && i < count; i++)
		save_bin(&codec->saved, &series->bins[i]);
	if (!carrier->loading || !count || count > SAVED_BINS || shift > 54 || start < 0 ||
	    start > INT64_MAX / 2)
		return;
	series_bin_at(series, start);
	series_coarsen(series, shift);
	for (size_t i = 0; i < count; i++)
		load_bin(&codec->loaded, series, start + ((int64_t)i << shift),
			 (int64_t)1 << shift);
}

static void carry_time_use(struct carrier *carrier, const struct process *process)
{
	struct time_uses *uses = &stats_of(carrier)->time_uses;
	struct time_use *use = time_use_of(uses, &process->pub);

	if (!carrier->number(carrier, !!use))
		return;
	uses->model = carrier->model;
	use = time_use_obtain(uses, &process->pub);
	if (use)
		time_use_carry(carrier, use);
}

void figures_carry_qps(struct codec *codec)
{
	codec->carrier.block(&codec->carrier, "qps", carry_qps);
}

void figures_carry(struct codec *codec)
{
	struct carrier *carrier = &codec->carrier;
	const struct filter *filter = codec->stats->filter;

	if (!carrier->loading)
		figures_carry_qps(codec);
	carrier->block(carrier, "slowest", carry_slowest);
	carrier->block(carrier, "time-use", carry_time_use);
	/* These are kept for the process as a whole. */
	if (filter_by_qp(filter) || !filter_has_process(filter, &codec->process->pub))
		return;
	carrier->block(carrier, "opcodes", carry_opcodes);
	carrier->block(carrier, "calls", carry_calls);
	carrier->block(carrier, "series", carry_series);
}
