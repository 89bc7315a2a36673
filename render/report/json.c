// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibvtrace-report(1) describes each member. A released one keeps its name and meaning. */
#include "render/report/json.h"

#include "render/report/digests.h"
#include "render/timestamp.h"

#define FORMAT 1
#define SERIES_STEPS 128

static void put_time(struct json_stream *json, const char *key, const struct report *report,
		     int64_t time)
{
	json_put_if(json, key, time, time ? report_time(report, time) : 0);
}

static void put_spread(struct json_stream *json, const char *key, const struct histogram *values,
		       uint64_t (*percentile)(const struct histogram *, double))
{
	static const struct {
		const char *key;
		double percent;
	} points[] = { { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "p999", 99.9 } };
	uint64_t count = values->count;

	json_open_object(json, key);
	json_put_uint(json, "count", count);
	json_put_if(json, "min", count, values->min);
	json_put_if(json, "mean", count, count ? (values->sum + count / 2) / count : 0);
	for (size_t i = 0; i < ARRAY_SIZE(points); i++)
		json_put_if(json, points[i].key, count, percentile(values, points[i].percent));
	json_put_if(json, "max", count, values->max);
	json_close(json);
}

static void put_queue(struct json_stream *json, const char *key, const struct stats_queue *queue)
{
	json_open_object(json, key);
	json_put_if(json, "posted", queue->posts_known, queue->counts.posted);
	json_put_if(json, "completed", queue->completions_known, queue->counts.completed);
	json_put_if(json, "errors", queue->errors_known, queue->counts.errors);
	json_put_if(json, "bytes", queue->bytes_known, queue->counts.bytes);
	json_put_if(json, "flushed", queue->errors_known, queue->counts.flushed);
	json_put_if(json, "max_depth",
		    queue->posts_known && queue->completions_known && !queue->sampled,
		    queue->counts.max_depth);
	json_put_if(json, "delivered", queue->completions_known, queue->delivered);
	json_put_if(json, "delivered_bytes", queue->bytes_known, queue->delivered_bytes);
	json_put_bool(json, "sampled", queue->sampled);
	json_put_bool(json, "exact", !queue->estimated);
	json_close(json);
}

static void put_traffic(struct json_stream *json, const struct report *report,
			const struct traffic *traffic)
{
	const struct stats_queue *sends = &traffic->sends;
	uint64_t rate = 0;
	bool known;

	put_queue(json, "sends", sends);
	put_queue(json, "recvs", &traffic->recvs);
	put_spread(json, "latency_ns", traffic->latency, histogram_percentile);
	put_time(json, "first_ns", report, traffic->first);
	put_time(json, "last_ns", report, traffic->last);
	known = sends->completions_known && traffic_rate(traffic, sends->counts.completed, &rate);
	json_put_if(json, "sends_per_s", known, rate);
	known = sends->bytes_known && traffic_rate(traffic, sends->counts.bytes, &rate);
	json_put_if(json, "send_bytes_per_s", known, rate);
}

static void put_registration(struct json_stream *json, const struct stats_registration *cost,
			     bool known)
{
	json_open_object(json, "registration");
	json_put_if(json, "count", known, cost->count);
	json_put_if(json, "failed", known, cost->failed);
	json_put_if(json, "bytes", known, cost->bytes);
	json_put_if(json, "total_ns", known, cost->total_ns);
	json_close(json);
}

void json_put_owner(struct json_stream *json, const struct model_host *host,
		    const struct model_process *process, const struct model_device *device,
		    const struct model_qp *qp)
{
	json_put_string(json, "host", process ? process->host_name : host ? host->name : NULL);
	json_put_if(json, "pid", process, process ? process->pid : 0);
	json_put_if(json, "rank", process && process->rank >= 0, process ? process->rank : 0);
	json_put_name(json, "device", device ? device->name : NULL);
	json_put_if(json, "qp_num", qp, qp ? qp->qp_num : 0);
	json_put_if(json, "process_id", process, process ? process->index : 0);
	json_put_if(json, "qp_id", qp, qp ? qp->index : 0);
}

static void put_qp_owner(struct json_stream *json, const struct model_qp *qp)
{
	json_put_owner(json, qp->process->host, qp->process, qp->device, qp);
}

void json_put_peer(struct json_stream *json, const struct model_qp *peer)
{
	if (!peer) {
		json_put_null(json, "peer");
		return;
	}
	json_open_object(json, "peer");
	json_put_string(json, "host", peer->process->host_name);
	json_put_uint(json, "pid", peer->process->pid);
	json_put_uint(json, "qp_num", peer->qp_num);
	if (peer->process->rank >= 0)
		json_put_uint(json, "rank", peer->process->rank);
	json_close(json);
}

static const struct stats_queue *queue_of(const struct traffic *traffic, unsigned int slot)
{
	return slot == OPCODE_RECV ? &traffic->recvs : &traffic->sends;
}

static void put_qp(struct json_stream *json, const struct report *report,
		   const struct stats_qp *entry)
{
	const struct traffic traffic = stats_qp_traffic(entry);
	const struct model_qp *qp = entry->qp;

	json_open_object(json, NULL);
	put_qp_owner(json, qp);
	json_put_string(json, "provider", qp->device->provider);
	json_put_string(json, "type", model_qp_type_name(qp));
	json_put_string(json, "local_address", qp->local_address[0] ? qp->local_address : NULL);
	json_put_string(json, "remote_address", qp->remote_address[0] ? qp->remote_address : NULL);
	json_put_peer(json, qp->peer);
	json_put_if(json, "peer_qp_id", qp->peer, qp->peer ? qp->peer->index : 0);
	put_traffic(json, report, &traffic);
	json_open_array(json, "opcodes");
	for (unsigned int slot = 0; slot < OPCODE_SLOTS; slot++) {
		const struct opcode_count count = stats_qp_opcode(entry, slot);

		if (!count.completed)
			continue;
		json_open_object(json, NULL);
		json_put_string(json, "opcode", opcode_name(slot));
		json_put_uint(json, "completed", count.completed);
		json_put_if(json, "bytes",
			    queue_of(&traffic, slot)->bytes_known &&
				    report->stats->opcodes[slot].sizes.count,
			    count.bytes);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

static void put_process(struct json_stream *json, const struct report *report,
			const struct stats_process *entry)
{
	const struct model_process *process = entry->process;

	json_open_object(json, NULL);
	json_put_string(json, "host", process->host_name);
	json_put_uint(json, "pid", process->pid);
	json_put_nonzero(json, "pid_ns", process->pid_ns);
	json_put_if(json, "rank", process->rank >= 0, process->rank);
	json_put_name(json, "name", process->comm);
	json_put_uint(json, "process_id", process->index);
	put_time(json, "ended_ns", report, process->ended);
	json_put_uint(json, "qps", entry->qps);
	put_traffic(json, report, &entry->traffic);
	put_registration(json, &entry->registration,
			 process->host->records[EV_REG_MR] && !filter_by_qp(report->stats->filter));
	json_close(json);
}

static void put_culprit(struct json_stream *json, const struct finding *finding)
{
	const struct model_process *culprit = finding->culprit;
	int32_t rank = culprit ? culprit->rank : finding->unseen_culprit;

	if (!culprit && rank < 0) {
		json_put_null(json, "culprit");
		return;
	}
	json_open_object(json, "culprit");
	json_put_string(json, "host", culprit ? culprit->host_name : NULL);
	json_put_if(json, "pid", culprit, culprit ? culprit->pid : 0);
	json_put_if(json, "rank", rank >= 0, rank);
	json_close(json);
}

/* The document lists the first `listed` of the report's findings. */
static void put_cause(struct json_stream *json, const struct report *report,
		      const struct finding_cause *cause, size_t listed)
{
	size_t index = cause->finding ? 0 : listed;

	if (!cause->process) {
		json_put_null(json, "cause");
		return;
	}
	while (index < listed && report->findings.items[index] != cause->finding)
		index++;
	json_open_object(json, "cause");
	json_put_string(json, "event", ev_infos[cause->event].name);
	put_time(json, "time_ns", report, cause->time);
	json_put_string(json, "host", cause->process->host_name);
	json_put_uint(json, "pid", cause->process->pid);
	json_put_if(json, "finding", index < listed, index);
	json_close(json);
}

void json_open_finding(struct json_stream *json, const struct finding *finding,
		       const struct report *report)
{
	json_open_object(json, NULL);
	json_put_string(json, "rule", finding->rule);
	json_put_string(json, "severity", severity_name(finding->severity));
	json_put_bool(json, "likely", finding->likely);
	json_put_owner(json, finding->host, finding->process, finding->device, finding->qp);
	put_time(json, "time_ns", report, report ? finding->time : 0);
	json_put_string(json, "summary", finding->summary);
	json_open_array(json, "evidence");
	for (size_t i = 0; i < finding->evidence_count; i++)
		json_put_string(json, NULL, finding->evidence[i]);
	json_close(json);
	json_put_string(json, "advice", finding->advice);
	json_put_uint(json, "similar", finding->similar);
	put_culprit(json, finding);
}

static void put_finding(struct json_stream *json, const struct report *report,
			const struct finding *finding, size_t listed)
{
	json_open_finding(json, finding, report);
	put_cause(json, report, &finding->cause, listed);
	json_close(json);
}

static void put_opcodes(struct json_stream *json, const struct stats *stats)
{
	json_open_list(json, "opcodes");
	for (unsigned int slot = 0; slot < OPCODE_SLOTS; slot++) {
		const struct stats_opcode *opcode = &stats->opcodes[slot];

		if (!opcode_completed(opcode))
			continue;
		json_open_object(json, NULL);
		json_put_string(json, "opcode", opcode_name(slot));
		json_put_uint(json, "completed", opcode_completed(opcode));
		json_put_if(json, "bytes", opcode->sizes.count, opcode->sizes.sum);
		put_spread(json, "size_bytes", &opcode->sizes, stats_size_percentile);
		put_spread(json, "latency_ns", &opcode->latency, histogram_percentile);
		json_close(json);
	}
	json_close(json);
}

static void put_slowest(struct json_stream *json, const struct report *report)
{
	json_open_list(json, "slowest");
	for (size_t i = 0; i < report->stats->slow_count; i++) {
		const struct stats_slow *slow = &report->stats->slowest[i];

		json_open_object(json, NULL);
		put_qp_owner(json, slow->qp);
		json_put_string(json, "opcode", opcode_name(slow->opcode));
		json_put_hex(json, "wr_id", slow->request.wr_id);
		json_put_uint(json, "length", slow->request.length);
		put_time(json, "time_ns", report, slow->request.posted);
		json_put_int(json, "latency_ns", slow->latency);
		json_close(json);
	}
	json_close(json);
}

static void put_timed(struct json_stream *json, const char *key, struct stats_timed *const *items,
		      size_t count, bool can_fail)
{
	json_open_list(json, key);
	for (size_t i = 0; i < count; i++) {
		json_open_object(json, NULL);
		json_put_string(json, "name", items[i]->name);
		json_put_uint(json, "count", items[i]->durations.count);
		if (can_fail)
			json_put_uint(json, "failed", items[i]->failed);
		json_put_uint(json, "total_ns", items[i]->durations.sum);
		put_spread(json, "duration_ns", &items[i]->durations, histogram_percentile);
		json_close(json);
	}
	json_close(json);
}

static void put_trace(struct json_stream *json, const struct report *report)
{
	const struct reader_totals *read = report->stats->read;
	size_t count;
	const struct reader_notice *notices = reader_notices(report->reader, &count);

	json_put_uint(json, "format", FORMAT);
	json_put_uint(json, "events", read->events);
	json_put_uint(json, "lost_events", read->lost);
	json_put_bool(json, "lost_events_is_lower_bound", read->lost_is_lower_bound);
	json_put_bool(json, "complete", reader_is_complete(report->reader));
	json_put_bool(json, "verified", read->covered && reader_is_complete(report->reader));
	json_put_uint(json, "missing_events", read->missing);
	json_put_uint(json, "unsearched_qps", model_unsearched_qps(report->analysis.model));
	json_open_list(json, "problems");
	for (size_t i = 0; i < count; i++)
		json_put_string(json, NULL, notices[i].text);
	json_close(json);
	json_put_string(json, "start", read->events ? timestamp_of(read->first_time).text : NULL);
	put_time(json, "duration_ns", report, read->last_time);
	json_put_string(json, "filter", report->stats->filter->description);
	json_put_notes(json, report);
}

static void put_hosts_and_totals(struct json_stream *json, const struct report *report)
{
	const struct stats *stats = report->stats;
	bool registrations = false;
	size_t count;
	const struct model_host *const *hosts = model_hosts(report->analysis.model, &count);

	json_open_list(json, "hosts");
	for (size_t i = 0; i < count; i++) {
		if (!filter_has_host(stats->filter, hosts[i]->name))
			continue;
		registrations |= hosts[i]->records[EV_REG_MR];
		json_open_object(json, NULL);
		json_put_string(json, "host", hosts[i]->name);
		json_put_int(json, "clock_offset_ns", hosts[i]->clock_offset);
		json_put_int(json, "clock_drift_ppb", (int64_t)(hosts[i]->clock_drift * 1e9));
		json_put_if(json, "clock_error_ns", hosts[i]->clock_error >= 0,
			    hosts[i]->clock_error);
		json_close(json);
	}
	json_close(json);
	json_open_object(json, "totals");
	json_put_uint(json, "processes", stats->processes.count);
	json_put_uint(json, "qps", stats->qps.count);
	put_traffic(json, report, &stats->total);
	put_registration(json, &stats->registration, registrations && !filter_by_qp(stats->filter));
	json_close(json);
}

void json_put_report(struct json_stream *json, const char *key, const struct report *report,
		     const struct json_contents *contents)
{
	const struct stats *stats = report->stats;
	size_t findings = MIN(report->findings.count, contents->most_findings);

	json_open_object(json, key);
	json_break_lines(json);
	put_trace(json, report);
	json_put_digests(json, report, contents->most_ranks);
	json_open_list(json, "findings");
	for (size_t i = 0; i < findings; i++)
		put_finding(json, report, report->findings.items[i], findings);
	json_close(json);
	json_put_bottlenecks(json, &report->analysis.bottlenecks);
	put_hosts_and_totals(json, report);
	json_open_list(json, "processes");
	for (size_t i = 0; i < contents->process_count; i++)
		put_process(json, report, contents->processes[i]);
	json_close(json);
	json_open_list(json, "qps");
	for (size_t i = 0; i < contents->qp_count; i++) {
		report_progress(report, "Writing", i, contents->qp_count);
		put_qp(json, report, contents->qps[i]);
	}
	json_close(json);
	json_put_job(json, report, contents);
	put_opcodes(json, stats);
	put_slowest(json, report);
	put_timed(json, "calls", stats->calls.items, stats->calls.count, true);
	put_timed(json, "stages", stats->stages.items, stats->stages.count, false);
	json_put_over_time(json, report, contents);
	json_close(json);
}

int report_write_json(const struct report *report, FILE *out)
{
	const struct stats *stats = report->stats;
	struct json_stream json = { .out = out };
	struct json_contents contents = {
		.qps = (const struct stats_qp *const *)stats->qps.items,
		.qp_count = stats->qps.count,
		.processes = (const struct stats_process *const *)stats->processes.items,
		.process_count = stats->processes.count,
		.most_findings = SIZE_MAX,
		.most_ranks = SIZE_MAX,
		.most_waits = SIZE_MAX,
		.most_counters = SIZE_MAX,
		.counters_with_points = SIZE_MAX,
		.series_steps = SERIES_STEPS,
	};

	json_put_report(&json, NULL, report, &contents);
	return 0;
}
