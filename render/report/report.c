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

struct sort_key {
	uint64_t keys[6]; /* larger is earlier, and the first that differs decides */
	const void *entry;
};

static int compare_keys(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	for (size_t i = 0; i < ARRAY_SIZE(a->keys); i++)
		if (a->keys[i] != b->keys[i])
			return a->keys[i] < b->keys[i] ? 1 : -1;
	return 0;
}

/* What makes a QP or a process stand out; by the model's index. */
struct interest {
	bool idle;
	uint64_t finding; /* the larger, the more important its first finding */
	uint64_t slowest;
};

static struct sort_key key_of(const void *entry, const struct traffic *traffic,
			      const struct interest *interests, uint32_t index)
{
	return (struct sort_key){ { !interests[index].idle, interests[index].finding,
				    traffic_failures(traffic), interests[index].slowest,
				    traffic->sends.counts.bytes + traffic->recvs.counts.bytes,
				    ~index },
				  entry };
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

static void rank_entries(struct report *report, struct sort_key *order, struct interest *qps,
			 struct interest *processes)
{
	struct stats *stats = report->stats;
	size_t count = 0;

	find_interests(report, qps, processes);
	array_for_each(&stats->qps, qp) {
		const struct traffic traffic = stats_qp_traffic(*qp);

		order[count++] = key_of(*qp, &traffic, qps, (*qp)->qp->index);
	}
	qsort(order, count, sizeof(*order), compare_keys);
	for (size_t i = 0; i < count; i++)
		report->ranked_qps[i] = order[i].entry;

	count = 0;
	array_for_each(&stats->processes, process)
		order[count++] = key_of(*process, &(*process)->traffic, processes,
					(*process)->process->index);
	qsort(order, count, sizeof(*order), compare_keys);
	for (size_t i = 0; i < count; i++)
		report->ranked_processes[i] = order[i].entry;
}

static int rank_all(struct report *report)
{
	size_t qp_count, process_count;
	struct interest *interests;
	struct sort_key *order;
	bool ready;

	model_qps(report->analysis.model, &qp_count);
	model_processes(report->analysis.model, &process_count);
	interests = calloc(qp_count + process_count + 1, sizeof(*interests));
	order = calloc(MAX(qp_count, process_count) + 1, sizeof(*order));
	report->ranked_qps = calloc(qp_count + 1, sizeof(*report->ranked_qps));
	report->ranked_processes = calloc(process_count + 1, sizeof(*report->ranked_processes));
	ready = interests && order && report->ranked_qps && report->ranked_processes;
	if (ready)
		rank_entries(report, order, interests, interests + qp_count);
	free(interests);
	free(order);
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
