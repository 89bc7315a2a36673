// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which processes and QPs the page has, and their rows. */
#include "render/report/html_private.h"

#define MOST_QPS 8192
#define MOST_PROCESSES 32768

/* The page's script knows these by number. */
enum accuracy {
	ACCURACY_COUNTED,
	ACCURACY_SAMPLED,
	ACCURACY_ESTIMATED,
};

void html_put_name(struct html_page *page, const char *name)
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

void html_name_process(struct html_page *page, const struct model_process *process)
{
	if (process && !page->listed_processes[process->index])
		note_allocation(page, map_put(&page->named_processes, MAP_KEY(0, process->index),
					      (void *)process));
}

void html_put_process_id(struct html_page *page, const char *key,
			 const struct model_process *process)
{
	html_name_process(page, process);
	json_put_if(&page->json, key, process, process ? process->index : 0);
}

void html_list_qp(struct html_page *page, const struct model_qp *qp)
{
	if (page->qp_count == MOST_QPS || page->listed_qps[qp->index] ||
	    !page->listed_processes[qp->process->index])
		return;
	page->listed_qps[qp->index] = true;
	page->qp_count++;
}

static void list_qps(struct html_page *page, size_t most)
{
	const struct report *report = page->report;

	for (size_t i = 0; i < report->stats->qps.count - report->idle_count; i++) {
		if (page->qp_count >= most)
			return;
		html_list_qp(page, report->ranked_qps[i]->qp);
	}
}

/* The QPs of the processes that findings blame, which may have no finding of their own. */
static void list_culprits_qps(struct html_page *page, size_t most)
{
	const struct report *report = page->report;
	struct map culprits = {};

	array_for_each(&report->findings, finding)
		if ((*finding)->culprit)
			note_allocation(
				page,
				map_put(&culprits, MAP_KEY(0, (*finding)->culprit->index), page));
	for (size_t i = 0; culprits.count && i < report->stats->qps.count - report->idle_count;
	     i++) {
		const struct model_qp *qp = report->ranked_qps[i]->qp;

		if (page->qp_count < most && map_get(&culprits, MAP_KEY(0, qp->process->index)))
			html_list_qp(page, qp);
	}
	map_clear(&culprits, NULL);
}

void html_list_notable(struct html_page *page)
{
	const struct report *report = page->report;

	page->process_count = MIN(report->stats->processes.count, MOST_PROCESSES);
	for (size_t i = 0; i < page->process_count; i++)
		page->listed_processes[report->ranked_processes[i]->process->index] = true;
	list_culprits_qps(page, MOST_QPS / 4);
	list_qps(page, MOST_QPS / 2);
}

static void put_time(struct html_page *page, int64_t time)
{
	json_put_if(&page->json, NULL, time, report_time(page->report, time));
}

static enum accuracy accuracy_of(const struct stats_queue *queue)
{
	if (!queue->sampled)
		return ACCURACY_COUNTED;
	return queue->estimated ? ACCURACY_ESTIMATED : ACCURACY_SAMPLED;
}

static void put_traffic(struct html_page *page, const struct traffic *traffic)
{
	const struct stats_queue *sends = &traffic->sends, *recvs = &traffic->recvs;
	const struct histogram *latency = traffic->latency;
	struct json_stream *json = &page->json;

	json_open_array(json, NULL);
	json_put_uint(json, NULL, accuracy_of(sends));
	if (sends->sampled)
		json_put_uint_if(json, NULL, sends->posts_known, sends->counts.posted);
	else
		json_put_uint_if(json, NULL, sends->completions_known, sends->delivered);
	json_put_uint_if(json, NULL, sends->bytes_known, sends->delivered_bytes);
	json_put_uint(json, NULL, accuracy_of(recvs));
	json_put_uint_if(json, NULL, recvs->completions_known, recvs->counts.completed);
	json_put_uint_if(json, NULL, recvs->bytes_known, recvs->counts.bytes);
	json_put_uint_if(json, NULL, sends->errors_known, traffic_failures(traffic));
	json_put_uint_if(json, NULL, sends->errors_known,
			 sends->counts.flushed + recvs->counts.flushed);
	json_put_uint_if(json, NULL, latency->count, histogram_percentile(latency, 50));
	json_put_uint_if(json, NULL, latency->count, histogram_percentile(latency, 99));
	json_put_uint_if(json, NULL, latency->count, latency->max);
	json_put_uint_if(json, NULL,
			 sends->posts_known && sends->completions_known && !sends->sampled,
			 sends->counts.max_depth);
	put_time(page, traffic->first);
	put_time(page, traffic->last);
	json_close(json);
}

static const char *usual_opcode(const struct stats_qp *entry)
{
	unsigned int usual = OPCODE_RECV;

	for (unsigned int slot = 0; slot < OPCODE_RECV; slot++)
		if (stats_qp_opcode(entry, slot).completed >
		    (usual == OPCODE_RECV ? 0 : stats_qp_opcode(entry, usual).completed))
			usual = slot;
	return opcode_name(usual);
}

/* A digit for each bin of the series: 0 for idle, up to 9 for the QP's busiest. */
static void put_activity(struct html_page *page, const struct model_qp *qp)
{
	struct timeline *timeline = page->report->stats->timeline;
	const struct activity *activity = timeline_activity(timeline, qp);
	unsigned int bins = activity ? timeline->series->used : 0;
	char digits[SERIES_BINS + 1];
	uint64_t peak = 1;

	for (unsigned int bin = 0; bin < bins; bin++)
		peak = MAX(peak, activity->counts[bin]);
	for (unsigned int bin = 0; bin < bins; bin++)
		digits[bin] = (char)('0' + howmany(9ULL * activity->counts[bin], peak));
	digits[bins] = '\0';
	json_put_name(&page->json, NULL, digits);
}

static void put_qp(struct html_page *page, const struct stats_qp *entry)
{
	const struct model_qp *qp = entry->qp, *peer = qp->peer;
	const struct traffic traffic = stats_qp_traffic(entry);
	struct json_stream *json = &page->json;

	json_open_array(json, NULL);
	json_put_uint(json, NULL, qp->index);
	json_put_uint(json, NULL, qp->process->index);
	html_put_name(page, qp->device->name);
	json_put_uint(json, NULL, qp->qp_num);
	html_put_name(page, model_qp_type_name(qp));
	json_put_if(json, NULL, peer, peer ? peer->index : 0);
	html_put_process_id(page, NULL, peer ? peer->process : NULL);
	json_put_if(json, NULL, peer, peer ? peer->qp_num : 0);
	html_put_name(page, usual_opcode(entry));
	put_traffic(page, &traffic);
	put_activity(page, qp);
	json_close(json);
}

void html_put_qps(struct html_page *page)
{
	const struct report *report = page->report;

	list_qps(page, MOST_QPS);
	json_open_array(&page->json, "qps");
	for (size_t i = 0; i < report->stats->qps.count; i++)
		if (page->listed_qps[report->ranked_qps[i]->qp->index])
			put_qp(page, report->ranked_qps[i]);
	json_close(&page->json);
}

static void open_process(struct html_page *page, const struct model_process *process)
{
	struct json_stream *json = &page->json;

	json_open_array(json, NULL);
	json_put_uint(json, NULL, process->index);
	json_put_string(json, NULL, process->host_name);
	json_put_uint(json, NULL, process->pid);
	json_put_if(json, NULL, process->rank >= 0, process->rank);
	json_put_name(json, NULL, process->comm);
	put_time(page, process->ended);
}

static void put_process(struct html_page *page, const struct stats_process *entry)
{
	const struct stats *stats = page->report->stats;
	const struct model_process *process = entry->process;
	const struct rank_time *time = waits_of(&stats->waits, process);
	bool timed = page->report->job.ranks.count && time && time->first;
	struct json_stream *json = &page->json;

	open_process(page, process);
	json_put_uint(json, NULL, entry->qps);
	json_put_uint_if(json, NULL,
			 process->host->records[EV_REG_MR] && !filter_by_qp(stats->filter),
			 entry->registration.total_ns);
	json_put_if(json, NULL, timed, timed ? time->waiting : 0);
	json_put_if(json, NULL, timed, timed ? time->caused : 0);
	put_traffic(page, &entry->traffic);
	json_close(json);
}

void html_put_processes(struct html_page *page)
{
	json_open_array(&page->json, "processes");
	for (size_t i = 0; i < page->process_count; i++)
		put_process(page, page->report->ranked_processes[i]);
	map_for_each(&page->named_processes, entry) {
		open_process(page, entry->value);
		json_close(&page->json);
	}
	json_close(&page->json);
}
