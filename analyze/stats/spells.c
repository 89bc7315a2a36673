// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A process's spells of own time, counted by their length and by when they ended. */
#include "analyze/stats/waits_private.h"

static void join_periods(struct rank_time *rank)
{
	for (int i = 1; i < SPELL_PERIODS; i++) {
		rank->periods[i / 2].sum += rank->periods[i].sum;
		rank->periods[i / 2].squares += rank->periods[i].squares;
		rank->periods[i] = (struct spell_period){};
	}
	rank->period_shift++;
}

static ALWAYS_INLINE struct spell_bucket *bucket_of(struct rank_time *rank, uint64_t length)
{
	unsigned int power = 63 - __builtin_clzll(length);
	unsigned int index = (power - SPELL_SHIFT) * 8 + (length >> (power - 3) & 7);

	return &rank->spells[MIN(index, SPELL_BUCKETS - 1)];
}

static ALWAYS_INLINE void add_to_bucket(struct rank_time *rank, uint64_t length, uint64_t times)
{
	struct spell_bucket *bucket = bucket_of(rank, length);

	bucket->count += times;
	bucket->sum += times * length;
}

static ALWAYS_INLINE void add_to_period(struct rank_time *rank, uint64_t since, double length,
					double times)
{
	struct spell_period *period;

	while (since >> rank->period_shift >= SPELL_PERIODS)
		join_periods(rank);
	period = &rank->periods[since >> rank->period_shift];
	period->sum += times * length;
	period->squares += times * length * length;
}

void count_spell(struct rank_time *rank)
{
	add_to_bucket(rank, rank->spell, 1);
	/* Many short spells between two steps must not hide the length of the steps. */
	if (rank->spell > rank->usual_spell)
		rank->usual_spell = MIN(rank->spell, 2 * rank->usual_spell + (int64_t)NS_PER_MS);
	else
		rank->usual_spell -= rank->spell / 16;
	if (rank->spell >= rank->usual_spell / 4)
		add_to_period(rank, rank->last - rank->first, (double)rank->spell, 1);
}

void count_spells(struct rank_time *rank, int64_t end, int64_t length, uint64_t times)
{
	if (length >> SPELL_SHIFT <= 0)
		return;
	add_to_bucket(rank, length, times);
	add_to_period(rank, MAX(end - rank->first, 0), (double)length, (double)times);
}

void restore_spells(struct rank_time *rank, uint64_t count, uint64_t sum)
{
	if ((sum / count) >> SPELL_SHIFT && sum <= INT64_MAX / 2 / SPELL_BUCKETS)
		*bucket_of(rank, sum / count) = (struct spell_bucket){ count, sum };
}

int64_t rank_nth_spell(const struct rank_time *rank, uint64_t n)
{
	uint64_t seen = 0;

	for (int i = SPELL_BUCKETS - 1; i >= 0; i--) {
		seen += rank->spells[i].count;
		if (seen >= n && rank->spells[i].count)
			return (int64_t)(rank->spells[i].sum / rank->spells[i].count);
	}
	return 0;
}
