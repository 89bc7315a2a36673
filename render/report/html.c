// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The page: the files of page/, with a bounded part of the report between them as JSON. */
#include <inttypes.h>

#include "render/report/json.h"

/* Generated from page/ by embed.cmake. */
extern const unsigned char page_before_data[], page_after_data[];

#define MOST_QPS 1000
#define MOST_PROCESSES 2000
#define MOST_RANKS 32
#define MOST_WAITS 4096
#define MOST_FINDINGS 200
#define MOST_LINKS 20000
#define MOST_COUNTERS 500
#define COUNTERS_PLOTTED 12

/* The QPs of one process that lead to another. */
struct process_link {
	const struct model_process *from;
	const struct model_process *to; /* NULL if not known */
	uint64_t qps;
	uint64_t sends;
	uint64_t bytes;
	uint64_t errors;
};

struct html_page {
	struct json_stream json;
	const struct report *report;
	struct timeline *timeline;
	struct json_contents contents;
	struct map listed; /* the model's QPs and processes that the page has, by index */
	struct map numbers; /* from a name's address to its place in `names`, plus one */
	ARRAY(const char *) names;
	uint64_t omitted_items;
	uint64_t omitted_links;
	bool out_of_memory;
};

#define QP_KEY(index) MAP_KEY(0, index)
#define PROCESS_KEY(index) MAP_KEY(1, index)

static void note_allocation(struct html_page *page, bool succeeded)
{
	page->out_of_memory |= !succeeded;
}

static void choose_contents(struct html_page *page)
{
	const struct report *report = page->report;
	struct json_contents *contents = &page->contents;

	*contents = (struct json_contents){
		.qps = report->ranked_qps,
		.qp_count = MIN(report->stats->qps.count - report->idle_count, MOST_QPS),
		.processes = report->ranked_processes,
		.process_count = MIN(report->stats->processes.count, MOST_PROCESSES),
		.most_findings = MOST_FINDINGS,
		.most_ranks = MOST_RANKS,
		.most_waits = MOST_WAITS,
		.most_counters = MOST_COUNTERS,
		.counters_with_points = COUNTERS_PLOTTED,
		.series_steps = SERIES_BINS,
	};
	for (size_t i = 0; i < contents->qp_count; i++)
		note_allocation(page,
				map_put(&page->listed, QP_KEY(contents->qps[i]->qp->index), page));
	for (size_t i = 0; i < contents->process_count; i++)
		note_allocation(page,
				map_put(&page->listed,
					PROCESS_KEY(contents->processes[i]->process->index), page));
}

static void put_name_number(struct html_page *page, const char *name)
{
	struct map_key key = MAP_KEY(0, (uintptr_t)name);
	size_t *number = name ? map_obtain(&page->numbers, key, sizeof(*number)) : NULL;

	if (number && !*number && array_add(&page->names)) {
		page->names.items[page->names.count - 1] = name;
		*number = page->names.count;
	}
	note_allocation(page, !name || (number && *number));
	json_put_if(&page->json, NULL, number, number ? *number - 1 : 0);
}

static bool put_item(struct html_page *page, const struct item *item)
{
	bool own_lane = item->qp != ITEM_NO_QP && item->kind != ITEM_CALL;
	struct json_stream *json = &page->json;
	char wr_id[24];

	if (!map_get(&page->listed, PROCESS_KEY(item->process)) ||
	    (own_lane && !map_get(&page->listed, QP_KEY(item->qp))))
		return false;
	snprintf(wr_id, sizeof(wr_id), "%" PRIx64, item->wr_id);
	json_open_array(json, NULL);
	json_put_uint(json, NULL, item->kind);
	json_put_uint(json, NULL, item->process);
	json_put_if(json, NULL, item->qp != ITEM_NO_QP, item->qp);
	json_put_int(json, NULL, report_time(page->report, item->end));
	json_put_if(json, NULL, item->duration >= 0, item->duration);
	put_name_number(page, item->name);
	put_name_number(page, item->status);
	json_put_if(json, NULL, item->length != ITEM_NO_LENGTH, item->length);
	json_put_string(json, NULL, wr_id);
	json_close(json);
	return true;
}

static void put_items(struct html_page *page)
{
	json_open_array(&page->json, "items");
	for (int stream = 0; stream < TIMELINE_STREAMS; stream++) {
		const struct excerpt *excerpt = &page->timeline->streams[stream];

		page->omitted_items += excerpt->seen;
		for (unsigned int i = 0; i < excerpt->count; i++)
			for (unsigned int j = 0; j < excerpt->chunks[i]->count; j++)
				page->omitted_items -=
					put_item(page, &excerpt->chunks[i]->items[j]);
	}
	json_close(&page->json);
	json_open_array(&page->json, "names");
	array_for_each(&page->names, name)
		json_put_string(&page->json, NULL, *name);
	json_close(&page->json);
}

static void put_interval(struct html_page *page, int64_t begin, int64_t end)
{
	json_open_array(&page->json, NULL);
	json_put_int(&page->json, NULL, report_time(page->report, begin));
	json_put_int(&page->json, NULL, report_time(page->report, end));
	json_close(&page->json);
}

/* Where every request that completed was kept; null if that is everywhere. */
static void put_windows(struct html_page *page)
{
	const struct excerpt *excerpt = &page->timeline->streams[TIMELINE_REQUESTS];
	struct excerpt_chunk *const *chunks = excerpt->chunks;

	if (excerpt->seen <= (uint64_t)excerpt->count * EXCERPT_CHUNK_ITEMS) {
		json_put_null(&page->json, "windows");
		return;
	}
	json_open_array(&page->json, "windows");
	for (unsigned int first = 0, i = 0; i < excerpt->count; i++) {
		if (i + 1 < excerpt->count && chunks[i + 1]->number == chunks[i]->number + 1)
			continue;
		put_interval(page, chunks[first]->items[0].end,
			     chunks[i]->items[chunks[i]->count - 1].end);
		first = i + 1;
	}
	json_close(&page->json);
}

/* For each QP in the document's order, a digit a bin: 0 for idle, up to 9 for its busiest. */
static void put_activity(struct html_page *page)
{
	unsigned int bins = page->timeline->series->used;

	json_open_array(&page->json, "activity");
	for (size_t i = 0; i < page->contents.qp_count; i++) {
		const struct activity *activity =
			timeline_activity(page->timeline, page->contents.qps[i]->qp);
		char digits[SERIES_BINS + 1] = "";
		uint64_t peak = 1;

		for (unsigned int bin = 0; activity && bin < bins; bin++)
			peak = MAX(peak, activity->counts[bin]);
		for (unsigned int bin = 0; activity && bin < bins; bin++)
			digits[bin] = (char)('0' + howmany(9ULL * activity->counts[bin], peak));
		json_put_name(&page->json, NULL, digits);
	}
	json_close(&page->json);
}

/* The QPs are taken most notable first, so the links that do not fit are the quieter ones. */
static void put_links(struct html_page *page)
{
	struct map links = {};

	for (size_t i = 0; i < page->report->stats->qps.count - page->report->idle_count; i++) {
		const struct stats_qp *entry = page->report->ranked_qps[i];
		const struct model_process *to = entry->qp->peer ? entry->qp->peer->process : NULL;
		struct map_key key =
			MAP_KEY(entry->qp->process->index, to ? to->index : UINT64_MAX);
		const struct traffic traffic = stats_qp_traffic(entry);
		struct process_link *link = map_get(&links, key);

		if (!to && !traffic.sends.counts.posted && !traffic_failures(&traffic))
			continue;
		if (!link && links.count < MOST_LINKS) {
			link = map_obtain(&links, key, sizeof(*link));
			note_allocation(page, link);
		}
		if (!link) {
			page->omitted_links++;
			continue;
		}
		*link = (struct process_link){ entry->qp->process,
					       to,
					       link->qps + 1,
					       link->sends + traffic.sends.delivered,
					       link->bytes + traffic.sends.delivered_bytes,
					       link->errors + traffic_failures(&traffic) };
	}
	json_open_array(&page->json, "links");
	map_for_each(&links, entry) {
		const struct process_link *link = entry->value;

		json_open_array(&page->json, NULL);
		json_put_uint(&page->json, NULL, link->from->index);
		json_put_if(&page->json, NULL, link->to, link->to ? link->to->index : 0);
		json_put_uint(&page->json, NULL, link->qps);
		json_put_uint(&page->json, NULL, link->sends);
		json_put_uint(&page->json, NULL, link->bytes);
		json_put_uint(&page->json, NULL, link->errors);
		json_close(&page->json);
	}
	json_close(&page->json);
	map_clear(&links, free);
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
	json_open_array(json, "gaps");
	array_for_each(&page->timeline->gaps, gap)
		put_interval(page, gap->begin, gap->end);
	json_close(json);
	json_put_uint(json, "job_ranks", report->job.ranks.count);
	json_put_uint(json, "errors", report->by_severity[SEVERITY_ERROR]);
	json_put_uint(json, "warnings", report->by_severity[SEVERITY_WARNING]);
	json_put_uint(json, "idle_qps", report->idle_count);
	json_open_object(json, "omitted");
	json_put_uint(json, "qps", stats->qps.count - report->idle_count - page->contents.qp_count);
	json_put_uint(json, "processes", stats->processes.count - page->contents.process_count);
	json_put_uint(json, "findings", MAX(report->findings.count, MOST_FINDINGS) - MOST_FINDINGS);
	json_put_uint(json, "port_counters",
		      MAX(stats->ports.counters.count, MOST_COUNTERS) - MOST_COUNTERS);
	json_put_uint(json, "items", page->omitted_items);
	json_put_uint(json, "links", page->omitted_links);
	json_close(json);
}

int report_write_html(const struct report *report, FILE *out)
{
	struct html_page page = { .json = { .out = out, .in_html = true },
				  .report = report,
				  .timeline = report->stats->timeline };

	choose_contents(&page);
	fputs((const char *)page_before_data, out);
	json_open_object(&page.json, NULL);
	json_break_lines(&page.json);
	json_put_report(&page.json, "report", report, &page.contents);
	put_items(&page);
	put_windows(&page);
	put_activity(&page);
	put_links(&page);
	put_distributions(&page);
	put_summary(&page);
	json_close(&page.json);
	fputs((const char *)page_after_data, out);

	map_clear(&page.listed, NULL);
	map_clear(&page.numbers, free);
	free(page.names.items);
	return page.out_of_memory ? -1 : 0;
}
