// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The page: the files of page/, with a bounded part of the report between them as JSON. */
#include "render/report/html_private.h"

/* Generated from page/ by embed.cmake. */
extern const unsigned char page_before_data[], page_after_data[];

#define MOST_RANKS 32
#define MOST_WAITS 4096
#define MOST_FINDINGS 200
#define MOST_COUNTERS 500
#define COUNTERS_PLOTTED 12

/* It lists no QPs or processes, as those have rows of their own. */
static const struct json_contents contents = {
	.most_findings = MOST_FINDINGS,
	.most_ranks = MOST_RANKS,
	.most_waits = MOST_WAITS,
	.most_counters = MOST_COUNTERS,
	.counters_with_points = COUNTERS_PLOTTED,
	.series_steps = SERIES_BINS,
};

/* What the page needs to frame a finding and its cause, beyond what the report's JSON says. */
static void put_finding(struct html_page *page, const struct finding *finding)
{
	const struct finding_cause *cause = &finding->cause;
	struct json_stream *json = &page->json;

	html_name_process(page, finding->process);
	json_open_object(json, NULL);
	json_put_if(json, "since_ns", finding->since, report_time(page->report, finding->since));
	json_put_if(json, "until_ns", finding->until, report_time(page->report, finding->until));
	html_put_process_id(page, "culprit_id", finding->culprit);
	html_put_process_id(page, "cause_id", cause->process);
	json_put_if(json, "lkey", cause->keyed, cause->lkey);
	json_put_if(json, "rkey", cause->keyed, cause->rkey);
	json_close(json);
}

static void put_findings(struct html_page *page)
{
	const struct report *report = page->report;

	json_open_array(&page->json, "findings");
	for (size_t i = 0; i < MIN(report->findings.count, MOST_FINDINGS); i++)
		put_finding(page, report->findings.items[i]);
	json_close(&page->json);
}

static void put_buckets(struct json_stream *json, const char *key, const struct histogram *values)
{
	json_open_array(json, key);
	for (uint32_t i = histogram_first(values); i < histogram_end(values); i++) {
		if (!histogram_at(values, i))
			continue;
		json_open_array(json, NULL);
		json_put_uint(json, NULL, histogram_bucket_value(i));
		json_put_uint(json, NULL, histogram_at(values, i));
		json_close(json);
	}
	json_close(json);
}

static void put_distributions(struct html_page *page)
{
	const struct stats *stats = page->report->stats;
	struct histogram sizes = {};

	for (int slot = 0; slot < OPCODE_RECV; slot++)
		note_allocation(page, !histogram_merge(&sizes, &stats->opcodes[slot].sizes));
	put_buckets(&page->json, "latencies", stats->total.latency);
	put_buckets(&page->json, "sizes", &sizes);
	histogram_clear(&sizes);
}

static void put_summary(struct html_page *page)
{
	const struct report *report = page->report;
	const struct stats *stats = report->stats;
	struct json_stream *json = &page->json;

	json_open_array(json, "whole");
	json_put_int(json, NULL, report_time(report, MAX(stats->begin, stats->read->first_time)));
	json_put_int(json, NULL, report_time(report, MIN(stats->end, stats->read->last_time)));
	json_close(json);
	json_put_uint(json, "job_ranks", report->job.ranks.count);
	json_put_uint(json, "errors", report->by_severity[SEVERITY_ERROR]);
	json_put_uint(json, "warnings", report->by_severity[SEVERITY_WARNING]);
	json_put_uint(json, "idle_qps", report->idle_count);
	json_open_object(json, "omitted");
	json_put_uint(json, "qps", stats->qps.count - report->idle_count - page->qp_count);
	json_put_uint(json, "processes", stats->processes.count - page->process_count);
	json_put_uint(json, "findings", MAX(report->findings.count, MOST_FINDINGS) - MOST_FINDINGS);
	json_put_uint(json, "port_counters",
		      MAX(stats->ports.counters.count, MOST_COUNTERS) - MOST_COUNTERS);
	json_put_uint(json, "items", page->omitted_items);
	json_put_uint(json, "map_qps", page->omitted_map_qps);
	json_close(json);
}

static void put_data(struct html_page *page)
{
	const struct report *report = page->report;
	struct json_stream *json = &page->json;

	html_list_notable(page);
	for (size_t i = 0; i < MIN(report->job.waits.count, MOST_WAITS); i++)
		html_name_process(page, report->job.waits.items[i]->peer->process);
	json_open_object(json, NULL);
	json_break_lines(json);
	json_put_report(json, "report", report, &contents);
	put_findings(page);
	html_put_map(page);
	html_put_qps(page);
	html_put_timeline(page);
	html_put_processes(page);
	json_open_array(json, "names");
	array_for_each(&page->names, name)
		json_put_string(json, NULL, *name);
	json_close(json);
	put_distributions(page);
	put_summary(page);
	json_close(json);
}

int report_write_html(const struct report *report, FILE *out)
{
	struct html_page page = { .json = { .out = out, .in_html = true }, .report = report };
	size_t qps, processes;

	model_qps(report->analysis.model, &qps);
	model_processes(report->analysis.model, &processes);
	page.listed_qps = calloc(qps + processes + 1, sizeof(bool));
	if (!page.listed_qps)
		return -1;
	page.listed_processes = page.listed_qps + qps;

	fputs((const char *)page_before_data, out);
	put_data(&page);
	fputs((const char *)page_after_data, out);

	free(page.listed_qps);
	map_clear(&page.named_processes, NULL);
	map_clear(&page.numbers, free);
	free(page.names.items);
	return page.out_of_memory ? -1 : 0;
}
