// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/report/report.h"

#include "render/report/fold.h"

/* A finding stays if its culprit is selected, or if nothing else that it names is filtered out. */
static bool selects_finding(const struct stats *stats, const struct finding *finding)
{
	const struct filter *filter = stats->filter;

	if (finding->time && finding->process &&
	    (MAX(finding->time, finding->until) < stats->begin || finding->time > stats->end))
		return false;
	if (finding->culprit && !filter_by_qp(filter) &&
	    filter_has_process(filter, finding->culprit))
		return true;
	if (finding->qp)
		return filter_has_qp(filter, finding->qp);
	if (finding->process)
		return filter_has_process(filter, finding->process);
	return !finding->host || filter_has_host(filter, finding->host->name);
}

static int select_findings(struct report *report)
{
	const struct findings *all = &report->analysis.findings;

	for (size_t i = 0; i < all->count; i++) {
		const struct finding **slot;

		if (!selects_finding(report->stats, all->items[i])) {
			report->notes.hidden[all->items[i]->severity]++;
			continue;
		}
		slot = array_add(&report->findings);
		if (!slot)
			return -1;
		*slot = all->items[i];
		report->by_severity[(*slot)->severity]++;
	}
	return 0;
}

/* What makes a QP or a process stand out. The first member that differs decides. */
struct interest {
	bool idle;
	uint64_t finding; /* the larger, the more important its first finding */
	uint64_t failures;
	uint64_t slowest;
	uint64_t bytes;
};

static int larger_first(uint64_t one, uint64_t other)
{
	return (one < other) - (one > other);
}

/* `interests` is by the model's index. */
static int compare(const struct interest *interests, uint32_t one, uint32_t other)
{
	const struct interest *a = &interests[one], *b = &interests[other];

	if (a->idle != b->idle)
		return a->idle ? 1 : -1;
	if (a->finding != b->finding)
		return larger_first(a->finding, b->finding);
	if (a->failures != b->failures)
		return larger_first(a->failures, b->failures);
	if (a->slowest != b->slowest)
		return larger_first(a->slowest, b->slowest);
	return larger_first(a->bytes, b->bytes) ?: larger_first(other, one);
}

static int compare_qps(const void *left, const void *right, void *interests)
{
	const struct stats_qp *const *a = left, *const *b = right;

	return compare(interests, (*a)->qp->index, (*b)->qp->index);
}

static int compare_processes(const void *left, const void *right, void *interests)
{
	const struct stats_process *const *a = left, *const *b = right;

	return compare(interests, (*a)->process->index, (*b)->process->index);
}

static void note_traffic(struct interest *interest, const struct traffic *traffic)
{
	interest->failures = traffic_failures(traffic);
	interest->bytes = traffic->sends.counts.bytes + traffic->recvs.counts.bytes;
}

static void raise_to(uint64_t *value, uint64_t least)
{
	*value = MAX(*value, least);
}

static void find_interests(const struct report *report, struct interest *qps,
			   struct interest *processes)
{
	array_for_each(&report->stats->qps, entry)
		qps[(*entry)->qp->index].idle = report->idle[(*entry)->qp->index];
	for (size_t i = 0; i < report->findings.count; i++) {
		const struct finding *finding = report->findings.items[i];
		uint64_t weight = 2 * (report->findings.count - i);

		if (finding->severity == SEVERITY_INFO)
			continue;
		if (finding->process)
			raise_to(&processes[finding->process->index].finding, weight);
		if (finding->qp)
			raise_to(&qps[finding->qp->index].finding, weight);
		if (finding->qp && finding->qp->peer) {
			raise_to(&qps[finding->qp->peer->index].finding, weight - 1);
			raise_to(&processes[finding->qp->peer->process->index].finding, weight - 1);
		}
	}
	for (size_t i = 0; i < report->stats->slow_count; i++) {
		const struct stats_slow *slow = &report->stats->slowest[i];

		raise_to(&qps[slow->qp->index].slowest, slow->latency);
		raise_to(&processes[slow->qp->process->index].slowest, slow->latency);
	}
}

static void rank_entries(struct report *report, struct interest *qps, struct interest *processes)
{
	struct stats *stats = report->stats;
	size_t count = 0;

	find_interests(report, qps, processes);
	array_for_each(&stats->qps, qp) {
		const struct traffic traffic = stats_qp_traffic(*qp);

		note_traffic(&qps[(*qp)->qp->index], &traffic);
		report->ranked_qps[count++] = *qp;
	}
	qsort_r(report->ranked_qps, count, sizeof(void *), compare_qps, qps);

	count = 0;
	array_for_each(&stats->processes, process) {
		note_traffic(&processes[(*process)->process->index], &(*process)->traffic);
		report->ranked_processes[count++] = *process;
	}
	qsort_r(report->ranked_processes, count, sizeof(void *), compare_processes, processes);
}

static int rank_all(struct report *report)
{
	size_t qp_count, process_count;
	struct interest *interests;
	bool ready;

	model_qps(report->analysis.model, &qp_count);
	model_processes(report->analysis.model, &process_count);
	interests = calloc(qp_count + process_count + 1, sizeof(*interests));
	report->ranked_qps = calloc(qp_count + 1, sizeof(*report->ranked_qps));
	report->ranked_processes = calloc(process_count + 1, sizeof(*report->ranked_processes));
	ready = interests && report->ranked_qps && report->ranked_processes;
	if (ready)
		rank_entries(report, interests, interests + qp_count);
	free(interests);
	return ready ? 0 : -1;
}

int report_make(struct report *report, struct reader *reader, const struct report_options *options,
		struct error *error)
{
	struct analysis_options how = { .progress = options->progress,
					.progress_data = options->progress_data };

	*report = (struct report){ .reader = reader };
	report->stats = stats_create(options->filter, reader_totals(reader), options->for_html);
	if (!report->stats)
		return error_set(error, "out of memory");
	how.stats = report->stats;
	if (analysis_run(&report->analysis, reader, &how, error))
		goto fail;
	if (!select_findings(report) && !fold_repeated_notes(report) && !find_idle_qps(report) &&
	    !rank_all(report) && !job_view_make(&report->job, report->stats) &&
	    !report_notes_make(report))
		return 0;
	error_set(error, "out of memory");
fail:
	report_clear(report);
	return -1;
}

void report_clear(struct report *report)
{
	free(report->idle);
	report_notes_clear(&report->notes);
	job_view_clear(&report->job);
	free(report->ranked_qps);
	free(report->ranked_processes);
	free(report->findings.items);
	analysis_clear(&report->analysis);
	stats_destroy(report->stats);
	*report = (struct report){};
}
