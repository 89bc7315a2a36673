// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The page's map: its nodes, which are processes in the order of their ranks, and the links between
 * them. A job may have millions of links. The page then gets those that stand out by each of its
 * measures, and the rest joined into one for each cell of the whole map, so that this stays exact.
 */
#include "render/report/html_private.h"

/* The whole map has at most so many rows. The page's script groups the nodes in the same way. */
#define MOST_GROUPS 32
#define MOST_NODES 65536
#define LINKS_PER_MEASURE 10000
/* The QPs of so many of the slowest links are sure to be on the page. */
#define LINKS_WITH_QPS 256

enum measure {
	MEASURE_ERRORS,
	MEASURE_LATENCY, /* the median; 0 if there is none */
	MEASURE_WAITED, /* by the receiver, for this sender */
	MEASURE_BYTES,
	MEASURES,
};

/* The QPs of one node that lead to another. */
struct link {
	uint32_t from; /* places among the nodes */
	uint32_t to;
	uint32_t pairs; /* how many links this stands for */
	uint32_t qps;
	size_t first_qp; /* in the graph's `qps` */
	uint64_t sends;
	uint64_t latency_p99;
	uint64_t measures[MEASURES];
};

struct placed_qp {
	uint32_t from;
	uint32_t to;
	const struct stats_qp *entry;
};

struct graph {
	ARRAY(const struct model_process *) nodes; /* NULL stands for unknown peers, and is last */
	uint32_t *places; /* by the model's index: among the nodes, plus one */
	bool unknown_peers;
	ARRAY(struct placed_qp) qps; /* link by link */
	ARRAY(struct link) links;
};

static int compare_numbers(uint64_t one, uint64_t other)
{
	return (one > other) - (one < other);
}

static int by_rank(const void *left, const void *right)
{
	const struct model_process *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_numbers((uint32_t)a->rank, (uint32_t)b->rank);

	order = order ?: strverscmp(a->host_name, b->host_name);
	return order ?: (compare_numbers(a->pid, b->pid) ?: compare_numbers(a->index, b->index));
}

static int by_ends(const void *left, const void *right)
{
	const struct placed_qp *a = left, *b = right;

	return compare_numbers(a->from, b->from) ?: compare_numbers(a->to, b->to);
}

static int by_measure(const void *left, const void *right, void *data)
{
	const struct link *a = left, *b = right;
	const enum measure *measure = data;

	return compare_numbers(b->measures[*measure], a->measures[*measure]) ?:
		       compare_numbers(a->first_qp, b->first_qp);
}

static void add_node(struct html_page *page, struct graph *graph,
		     const struct model_process *process)
{
	const struct model_process **slot;

	if (process && graph->places[process->index])
		return;
	slot = array_add(&graph->nodes);
	note_allocation(page, slot);
	if (slot)
		*slot = process;
	if (process)
		graph->places[process->index] = graph->nodes.count;
}

static void add_qp(struct html_page *page, struct graph *graph, const struct stats_qp *entry)
{
	const struct model_qp *qp = entry->qp;
	const struct model_process *to = qp->peer ? qp->peer->process : NULL;
	const struct traffic traffic = stats_qp_traffic(entry);
	struct placed_qp *placed;

	if (!page->listed_processes[qp->process->index] ||
	    (to && !graph->places[to->index] && graph->nodes.count >= MOST_NODES)) {
		page->omitted_map_qps++;
		return;
	}
	add_node(page, graph, qp->process);
	if (!to && !traffic.sends.counts.posted && !traffic_failures(&traffic))
		return;
	if (to)
		add_node(page, graph, to);
	graph->unknown_peers |= !to;
	placed = array_add(&graph->qps);
	note_allocation(page, placed);
	if (placed)
		placed->entry = entry;
}

static void place_qps(struct html_page *page, struct graph *graph)
{
	if (graph->nodes.count)
		qsort(graph->nodes.items, graph->nodes.count, sizeof(void *), by_rank);
	for (size_t i = 0; i < graph->nodes.count; i++)
		graph->places[graph->nodes.items[i]->index] = i + 1;
	if (graph->unknown_peers)
		add_node(page, graph, NULL);
	array_for_each(&graph->qps, placed) {
		const struct model_qp *qp = placed->entry->qp, *peer = qp->peer;

		placed->from = graph->places[qp->process->index] - 1;
		placed->to = (peer ? graph->places[peer->process->index] : graph->nodes.count) - 1;
	}
	if (graph->qps.count)
		qsort(graph->qps.items, graph->qps.count, sizeof(*graph->qps.items), by_ends);
}

static uint64_t waited_for(const struct report *report, const struct model_process *sender,
			   const struct model_process *receiver)
{
	const struct waits *waits = &report->stats->waits;
	const struct wait_pair *pair;

	if (!report->job.ranks.count || !receiver || receiver == sender)
		return 0;
	pair = waits_pair(waits, waits_of(waits, receiver), waits_of(waits, sender));
	return pair ? pair->direct : 0;
}

/* Of the QP at `first` and those that follow it with the same ends. */
static struct link sum_link(struct html_page *page, const struct graph *graph, size_t first)
{
	const struct placed_qp *qps = graph->qps.items;
	struct link link = { qps[first].from, qps[first].to, .pairs = 1, .first_qp = first };
	struct histogram latency = {};

	for (size_t i = first; i < graph->qps.count && !by_ends(&qps[first], &qps[i]); i++) {
		const struct traffic traffic = stats_qp_traffic(qps[i].entry);

		link.qps++;
		link.sends += traffic.sends.delivered;
		link.measures[MEASURE_BYTES] += traffic.sends.delivered_bytes;
		link.measures[MEASURE_ERRORS] += traffic_failures(&traffic);
		note_allocation(page, !histogram_merge(&latency, traffic.latency));
	}
	link.measures[MEASURE_LATENCY] = histogram_percentile(&latency, 50);
	link.latency_p99 = histogram_percentile(&latency, 99);
	link.measures[MEASURE_WAITED] = waited_for(page->report, graph->nodes.items[link.from],
						   graph->nodes.items[link.to]);
	histogram_clear(&latency);
	return link;
}

static void make_graph(struct html_page *page, struct graph *graph)
{
	const struct report *report = page->report;

	for (size_t i = 0; i < report->stats->qps.count - report->idle_count; i++)
		add_qp(page, graph, report->ranked_qps[i]);
	if (!page->out_of_memory)
		place_qps(page, graph);
	for (size_t i = 0; i < graph->qps.count && !page->out_of_memory;) {
		struct link *link = array_add(&graph->links);

		report_progress(report, "Drawing the map", graph->links.count, graph->qps.count);
		note_allocation(page, link);
		if (link) {
			*link = sum_link(page, graph, i);
			i += link->qps;
		}
	}
}

/* Sorts the links from `first` on, the largest first. */
static void sort_links(struct graph *graph, size_t first, enum measure measure)
{
	if (first < graph->links.count)
		qsort_r(graph->links.items + first, graph->links.count - first, sizeof(struct link),
			by_measure, &measure);
}

static void list_slowest_qps(struct html_page *page, struct graph *graph)
{
	sort_links(graph, 0, MEASURE_LATENCY);
	for (size_t i = 0; i < MIN(graph->links.count, LINKS_WITH_QPS); i++) {
		const struct link *link = &graph->links.items[i];

		for (size_t j = 0; j < link->qps; j++)
			html_list_qp(page, graph->qps.items[link->first_qp + j].entry->qp);
	}
}

/* Moves the links that the page is to have to the front, and returns their number. */
static size_t choose_links(struct graph *graph)
{
	size_t most = (size_t)MEASURES * LINKS_PER_MEASURE;

	if (graph->links.count <= most)
		return graph->links.count;
	for (enum measure measure = 0; measure < MEASURES; measure++)
		sort_links(graph, (size_t)measure * LINKS_PER_MEASURE, measure);
	return most;
}

static void put_link(struct json_stream *json, const struct link *link)
{
	json_open_array(json, NULL);
	json_put_uint(json, NULL, link->from);
	json_put_uint(json, NULL, link->to);
	json_put_uint(json, NULL, link->pairs);
	json_put_uint(json, NULL, link->qps);
	json_put_uint(json, NULL, link->sends);
	json_put_uint(json, NULL, link->measures[MEASURE_BYTES]);
	json_put_uint(json, NULL, link->measures[MEASURE_ERRORS]);
	json_put_nonzero(json, NULL, link->measures[MEASURE_LATENCY]);
	json_put_nonzero(json, NULL, link->latency_p99);
	json_put_uint(json, NULL, link->measures[MEASURE_WAITED]);
	json_close(json);
}

/* Counts add up, and times are those of the worst. */
static void join_link(struct link *sum, const struct link *link)
{
	sum->pairs++;
	sum->qps += link->qps;
	sum->sends += link->sends;
	sum->latency_p99 = MAX(sum->latency_p99, link->latency_p99);
	for (enum measure i = 0; i < MEASURES; i++)
		sum->measures[i] = i == MEASURE_LATENCY || i == MEASURE_WAITED ?
					   MAX(sum->measures[i], link->measures[i]) :
					   sum->measures[i] + link->measures[i];
}

static void put_other_links(struct html_page *page, const struct graph *graph, size_t first)
{
	struct link *cells = calloc((size_t)MOST_GROUPS * MOST_GROUPS, sizeof(*cells));
	uint32_t group = 1;

	note_allocation(page, cells);
	while ((size_t)group * MOST_GROUPS < graph->nodes.count)
		group *= 2;
	for (size_t i = first; cells && i < graph->links.count; i++) {
		const struct link *link = &graph->links.items[i];
		struct link *cell = &cells[link->from / group * MOST_GROUPS + link->to / group];

		cell->from = link->from / group * group;
		cell->to = link->to / group * group;
		join_link(cell, link);
	}
	json_open_array(&page->json, "other_links");
	for (int i = 0; cells && i < MOST_GROUPS * MOST_GROUPS; i++)
		if (cells[i].pairs)
			put_link(&page->json, &cells[i]);
	json_close(&page->json);
	free(cells);
}

void html_put_map(struct html_page *page)
{
	struct json_stream *json = &page->json;
	struct graph graph = {};
	size_t count, chosen;

	model_processes(page->report->analysis.model, &count);
	graph.places = calloc(count + 1, sizeof(*graph.places));
	note_allocation(page, graph.places);
	if (graph.places)
		make_graph(page, &graph);
	list_slowest_qps(page, &graph);
	chosen = choose_links(&graph);

	json_open_object(json, "map");
	json_open_array(json, "nodes");
	array_for_each(&graph.nodes, node)
		html_put_process_id(page, NULL, *node);
	json_close(json);
	json_open_array(json, "links");
	for (size_t i = 0; i < chosen; i++)
		put_link(json, &graph.links.items[i]);
	json_close(json);
	put_other_links(page, &graph, chosen);
	json_close(json);

	free(graph.places);
	free(graph.nodes.items);
	free(graph.qps.items);
	free(graph.links.items);
}
