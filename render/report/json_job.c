// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The member of the report's JSON that shows who waited for whom. */
#include "render/report/json.h"

static void put_rank(struct json_stream *json, const struct report *report,
		     const struct rank_time *time)
{
	const struct model_process *process = time->process;

	json_open_object(json, NULL);
	json_put_string(json, "host", process->host_name);
	json_put_uint(json, "pid", process->pid);
	json_put_if(json, "rank", process->rank >= 0, process->rank);
	json_put_uint(json, "process_id", process->index);
	json_put_int(json, "first_ns", report_time(report, time->first));
	json_put_int(json, "last_ns", report_time(report, time->last));
	json_put_int(json, "own_ns", time->own);
	json_put_int(json, "waiting_ns", time->waiting);
	json_put_int(json, "transit_ns", time->transit);
	json_put_int(json, "caused_ns", time->caused);
	json_close(json);
}

static void put_wait(struct json_stream *json, const struct wait_pair *pair)
{
	const struct model_process *peer = pair->peer->process;

	json_open_object(json, NULL);
	json_put_uint(json, "process_id", pair->rank->process->index);
	json_put_if(json, "peer_process_id", peer, peer ? peer->index : 0);
	json_put_int(json, "direct_ns", pair->direct);
	json_put_int(json, "caused_ns", pair->caused);
	json_close(json);
}

void json_put_job(struct json_stream *json, const struct report *report,
		  const struct json_contents *contents)
{
	const struct job_view *job = &report->job;
	size_t ranks = MIN(job->ranks.count, contents->most_ranks);
	size_t waits = MIN(job->waits.count, contents->most_waits);

	if (!job->ranks.count) {
		json_put_null(json, "job");
		return;
	}
	json_open_object(json, "job");
	json_break_lines(json);
	json_open_list(json, "ranks");
	for (size_t i = 0; i < ranks; i++)
		put_rank(json, report, job->ranks.items[i].time);
	json_close(json);
	json_open_list(json, "waits");
	for (size_t i = 0; i < waits; i++)
		put_wait(json, job->waits.items[i]);
	json_close(json);
	json_close(json);
}
