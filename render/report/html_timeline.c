// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the page's timeline draws singly, and the stretches for which it has all or too little. */
#include "render/report/html_private.h"
#include "util/units.h"

/* Returns false if the page has no room for it. */
static bool put_item(struct html_page *page, const struct item *item)
{
	bool own_lane = item->qp != ITEM_NO_QP && item->kind != ITEM_CALL;
	struct json_stream *json = &page->json;
	char wr_id[24];

	/* An idle QP has no lane, and no items but the flushes of its receives. */
	if (own_lane && page->report->idle[item->qp] && !page->listed_qps[item->qp])
		return true;
	if (!page->listed_processes[item->process] || (own_lane && !page->listed_qps[item->qp]))
		return false;
	format_digits(wr_id, item->wr_id, 16);
	json_open_array(json, NULL);
	json_put_uint(json, NULL, item->kind);
	json_put_uint(json, NULL, item->process);
	json_put_if(json, NULL, item->qp != ITEM_NO_QP, item->qp);
	json_put_int(json, NULL, report_time(page->report, item->end));
	json_put_if(json, NULL, item->duration >= 0, item->duration);
	html_put_name(page, item->name);
	html_put_name(page, item->status);
	json_put_if(json, NULL, item->length != ITEM_NO_LENGTH, item->length);
	json_put_string(json, NULL, wr_id);
	json_close(json);
	return true;
}

static void put_items(struct html_page *page)
{
	json_open_array(&page->json, "items");
	for (int stream = 0; stream < TIMELINE_STREAMS; stream++) {
		const struct excerpt *excerpt = &page->report->stats->timeline->streams[stream];

		page->omitted_items += excerpt->seen;
		for (unsigned int i = 0; i < excerpt->count; i++)
			for (unsigned int j = 0; j < excerpt->chunks[i]->count; j++)
				page->omitted_items -=
					put_item(page, &excerpt->chunks[i]->items[j]);
	}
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
	const struct excerpt *excerpt = &page->report->stats->timeline->streams[TIMELINE_REQUESTS];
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

void html_put_timeline(struct html_page *page)
{
	put_items(page);
	put_windows(page);
	json_open_array(&page->json, "gaps");
	array_for_each(&page->report->stats->timeline->gaps, gap)
		put_interval(page, gap->begin, gap->end);
	json_close(&page->json);
}
