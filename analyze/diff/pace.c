// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Two runs of one program on a busy machine can differ a thousandfold, so a rate is worth little
 * without bounds. Each trace gives its own, from three kinds of evidence.
 *
 *  - The recorder notes how long each process waited for a CPU. The waits of the whole job come off
 *    the lower bound, and those that surely held up the process itself off the upper one. A
 *    process that polls for a message that is yet to be sent loses nothing by such a wait.
 *  - The traffic is cut into slices of equal work. The differences between neighbouring slices
 *    give a standard error, which a change of phase hardly raises, and a few long gaps raise to
 *    their own length. The fewer the requests, the fewer the slices and the larger the error.
 *  - Where the waits for a CPU are not known, any slice that is far slower than the fast ones is
 *    taken to hold such a wait.
 */
#include "analyze/diff/pace.h"

#include <math.h>

#include "util/clock.h"

#define SLICES 32
#define LEAST_SLICES 8
/* Chance explains this share of a run, and a stall of this length. A longer one is news. */
#define CHANCE_SHARE 0.2
#define CHANCE_NS (200.0 * NS_PER_MS)
/* The waits of a large job's processes overlap, so they count as those of its worst few. */
#define DELAYING_PROCESSES 4
/* Counts are judged between these shares of their total, away from the start and the end. */
#define EDGE_SHARE 0.05

static uint64_t work_in(const struct series_bin *bin)
{
	return bin->delivered + bin->recvs;
}

/* Gives the length of each slice in bins, and returns how many there are. */
static unsigned int cut_slices(const struct series *series, double slices[SLICES])
{
	double total = 0, done = 0, cut = 0;
	unsigned int count, made = 0;

	for (unsigned int i = 0; i < series->used; i++)
		total += (double)work_in(&series->bins[i]);
	count = (unsigned int)MIN(total, SLICES);
	for (unsigned int i = 0; i < series->used && made < count; i++) {
		double work = (double)work_in(&series->bins[i]);

		while (work && made < count && total * (made + 1) <= (done + work) * count) {
			double end = i + (total * (made + 1) / count - done) / work;

			slices[made++] = end - cut;
			cut = end;
		}
		done += work;
	}
	return made;
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double chance_share(double error, double span)
{
	return MIN(2 * error / span, CHANCE_SHARE + CHANCE_NS / span);
}

struct unevenness unevenness_of(const struct series *series)
{
	double slices[SLICES], middle = 0, squares = 0, span, mean;
	double bin_ns = ldexp(1, (int)series->shift);
	unsigned int count = cut_slices(series, slices), last = count - 1;
	struct unevenness result = {};

	if (count < LEAST_SLICES)
		return (struct unevenness){ .chance = 1 };
	for (unsigned int i = 1; i < last; i++) {
		middle += slices[i];
		squares += i > 1 ? pow(slices[i] - slices[i - 1], 2) : 0;
	}
	span = slices[0] + middle + slices[last];
	mean = middle / (count - 2);
	result.edges = (MAX(slices[0] - mean, 0) + MAX(slices[last] - mean, 0)) / span;
	result.chance =
		chance_share(sqrt(count * squares / (2 * (count - 3))) * bin_ns, span * bin_ns);
	qsort(slices + 1, count - 2, sizeof(*slices), ascending);
	for (unsigned int i = 1; i < last; i++)
		result.gaps += MAX(slices[i] - 2 * slices[1 + count / 8], 0) / span;
	return result;
}

struct time_window {
	int64_t begin;
	int64_t end;
};

static void widen(struct time_window *window, int64_t begin, int64_t end)
{
	if (begin && (!window->begin || begin < window->begin))
		window->begin = begin;
	window->end = MAX(window->end, end);
}

static void widen_to_points(struct time_window *window, const struct total_history *history)
{
	if (history->count)
		widen(window, history->points[0].time, history->points[history->count - 1].time);
}

/* When the job had traffic. */
static struct time_window window_of(const struct model_job *job, const struct stats *stats)
{
	struct time_window requests = {}, counts = {};

	array_for_each(&job->members, member) {
		const struct traffic *traffic =
			&stats->processes.items[(*member)->pub.index]->traffic;

		widen(&requests, traffic->first, traffic->last);
		widen_to_points(&counts, &process_history(*member)->sends);
		widen_to_points(&counts, &process_history(*member)->completions);
	}
	return requests.end > requests.begin ? requests : counts;
}

/* How long it waited for messages that had not been sent. */
static double idle_time(const struct stats *stats, const struct process *process)
{
	const struct rank_time *time = waits_of(&stats->waits, &process->pub);

	return time ? (double)time->waiting : 0;
}

/* How long the job's messages were on their way. A software device needs a CPU for that. */
static double transit_time(const struct model_job *job, const struct stats *stats)
{
	double sum = 0;

	array_for_each(&job->members, member) {
		const struct rank_time *time = waits_of(&stats->waits, &(*member)->pub);

		sum += time ? (double)time->transit : 0;
	}
	return sum;
}

static bool has_unseen_peer(const struct process *process)
{
	array_for_each(&process->qps, qp)
		if (qp_peer_is_unseen(*qp))
			return true;
	return false;
}

struct contention contention_of(const struct model_job *job, const struct stats *stats)
{
	struct time_window window = window_of(job, stats), looks = {};
	double span = (double)window.end - (double)window.begin, sum = 0, worst = 0, seen;
	double transit = transit_time(job, stats);
	bool known = true;

	array_for_each(&job->members, member) {
		const struct total_history *queued = &process_history(*member)->queued;
		double waited = history_rise(queued, window.begin, window.end).most;

		waited = MIN(waited, MAX(span - idle_time(stats, *member), 0) + transit);
		known &= queued->count && !has_unseen_peer(*member);
		widen_to_points(&looks, queued);
		sum += waited;
		worst = MAX(worst, waited);
	}
	seen = (double)MIN(looks.end, window.end) - (double)window.begin;
	if (seen <= 0)
		return (struct contention){};
	/* The time after the recorder's last look is taken to be like the rest. */
	return (struct contention){ known && 2 * seen >= span,
				    MIN(MIN(sum, DELAYING_PROCESSES * worst) / seen, 1) };
}

static struct run_pace bounded_pace(const struct process *process, double idle, double requests,
				    struct time_window window, struct contention contention,
				    const struct unevenness *unevenness)
{
	const struct total_history *held = &process_history(process)->held;
	double span = (double)window.end - (double)window.begin;
	double own_wait = MAX(history_rise(held, window.begin, window.end).least - idle, 0);
	/* These three measure the same delays in different ways. */
	double delays = MAX(MAX(contention.share, unevenness->chance),
			    contention.known ? 0 : unevenness->gaps);

	if (requests < LEAST_SLICES || span <= 0)
		return (struct run_pace){};
	return (struct run_pace){
		.requests = requests,
		.span = span,
		.shortest = span * MAX(1 - unevenness->edges - delays, 0),
		.longest = MAX(span - own_wait, span / 20) *
			   (1 + MIN(unevenness->chance, CHANCE_SHARE)),
	};
}

struct run_pace pace_by_requests(const struct stats *stats, const struct process *process,
				 bool sends, struct contention contention,
				 const struct unevenness *unevenness)
{
	const struct traffic *traffic = &stats->processes.items[process->pub.index]->traffic;
	const struct stats_queue *queue = sends ? &traffic->sends : &traffic->recvs;

	if (!queue->bytes_known || queue->sampled ||
	    loss_overlaps(&process->losses.any, traffic->first + 1, traffic->last))
		return (struct run_pace){};
	return bounded_pace(process, idle_time(stats, process), (double)queue->delivered,
			    (struct time_window){ traffic->first, traffic->last }, contention,
			    unevenness);
}

struct run_pace pace_by_counts(const struct process *process, bool sends,
			       struct contention contention)
{
	const struct process_history *all = process_history(process);
	const struct total_history *history = sends ? &all->sends : &all->completions;
	const struct history_point *first = history->points, *last = first + history->count - 1;
	double edge, requests, span, squares = 0;
	struct unevenness unevenness = {};
	uint64_t least, most;

	if (history->count < 4)
		return (struct run_pace){};
	least = first->total;
	most = last->total;
	edge = EDGE_SHARE * (double)(most - least);
	/* The traffic ended at some unknown time before the last point. */
	for (last--; last > first && (double)(most - last->total) < edge;)
		last--;
	while (first < last && (double)(first[1].total - least) < edge)
		first++;
	/* And it may have begun in earnest only just before the second. */
	first += (double)first->total < edge;
	if (last - first < 2 || last->time <= first->time)
		return (struct run_pace){};
	requests = (double)(last->total - first->total);
	span = (double)last->time - (double)first->time;
	for (const struct history_point *point = first; point < last; point++) {
		double usual = (double)(point[1].total - point->total) * span / requests;
		double taken = (double)point[1].time - (double)point->time;

		squares += pow(taken - usual, 2);
		unevenness.gaps += MAX(taken - usual, 0) / span;
	}
	unevenness.chance = chance_share(sqrt(squares), span);
	/* The counts do not tell how much of its time it waited for others. */
	return bounded_pace(process, span, requests,
			    (struct time_window){ first->time, last->time }, contention,
			    &unevenness);
}
