/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the writers of the page's data share. Beside the report's usual JSON, the page has rows of
 * bare values for what there may be thousands of. page/data.js, map.js and items.js unpack them.
 */
#pragma once

#include "render/report/json.h"

struct html_page {
	struct json_stream json;
	const struct report *report;
	bool *listed_qps; /* these two: by the model's index */
	bool *listed_processes;
	size_t qp_count; /* how many are listed */
	size_t process_count;
	/* Those that are not listed, but that something on the page names. */
	struct map named_processes;
	struct map numbers; /* from a name's address to its place in `names`, plus one */
	ARRAY(const char *) names;
	uint64_t omitted_items;
	uint64_t omitted_map_qps;
	bool out_of_memory;
};

static inline void note_allocation(struct html_page *page, bool succeeded)
{
	page->out_of_memory |= !succeeded;
}

/* Its place in the page's list of names, or null. `name` must outlive the page. */
void html_put_name(struct html_page *page, const char *name);

/* Gives a process a row, with no figures unless it is listed. It may be NULL. */
void html_name_process(struct html_page *page, const struct model_process *process);
/* Names it, and puts its ID or null. */
void html_put_process_id(struct html_page *page, const char *key,
			 const struct model_process *process);

/* Lists the most notable processes, and the most notable QPs that fill half of the room for QPs. */
void html_list_notable(struct html_page *page);
/* Lists one of the statistics' QPs, if there is room. */
void html_list_qp(struct html_page *page, const struct model_qp *qp);

/* In this order, as each lists or names what a later one writes. */
void html_put_map(struct html_page *page);
void html_put_qps(struct html_page *page);
void html_put_timeline(struct html_page *page);
void html_put_processes(struct html_page *page);
