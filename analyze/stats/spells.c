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

void count_spell(struct rank_time *rank)
{
	uint64_t length = rank->spell, since = rank->last - rank->first;
	unsigned int power = 63 - __builtin_clzll(length);
	unsigned int index = (power - SPELL_SHIFT) * 8 + (length >> (power - 3) & 7);
	struct spell_bucket *bucket = &rank->spells[MIN(index, SPELL_BUCKETS - 1)];
	struct spell_period *period;

	bucket->count++;
	bucket->sum += length;
	/* Many short spells between two steps must not hide the length of the steps. */
	if (rank->spell > rank->usual_spell)
		rank->usual_spell = MIN(rank->spell, 2 * rank->usual_spell + (int64_t)NS_PER_MS);
	else
		rank->usual_spell -= rank->spell / 16;
	if (rank->spell < rank->usual_spell / 4)
		return;
	while (since >> rank->period_shift >= SPELL_PERIODS)
		join_periods(rank);
	period = &rank->periods[since >> rank->period_shift];
	period->sum += (double)length;
	period->squares += (double)length * (double)length;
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
