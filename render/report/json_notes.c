// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The members of the report's JSON that say what its figures leave out or mix. */
#include "render/report/json.h"

static void put_outside(struct json_stream *json, const struct report_notes *notes)
{
	if (!hidden_findings(notes) && !notes->peers.count) {
		json_put_null(json, "outside_filter");
		return;
	}
	json_open_object(json, "outside_filter");
	json_open_object(json, "findings");
	for (int severity = 0; severity <= SEVERITY_INFO; severity++)
		json_put_uint(json, severity_name(severity), notes->hidden[severity]);
	json_close(json);
	json_open_array(json, "processes");
	array_for_each(&notes->peers, peer) {
		json_open_object(json, NULL);
		json_put_string(json, "host", (*peer)->host_name);
		json_put_uint(json, "pid", (*peer)->pid);
		json_put_if(json, "rank", (*peer)->rank >= 0, (*peer)->rank);
		json_put_name(json, "name", (*peer)->comm);
		json_put_uint(json, "process_id", (*peer)->index);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

static void put_period(struct json_stream *json, const struct report *report)
{
	const struct stats *stats = report->stats;
	bool known = stats->total.sends.bytes_known;

	if (!stats_are_of_period(stats)) {
		json_put_null(json, "period");
		return;
	}
	json_open_object(json, "period");
	json_put_int(json, "from_ns",
		     report_time(report, MAX(stats->begin, stats->read->first_time)));
	json_put_int(json, "to_ns", report_time(report, MIN(stats->end, stats->read->last_time)));
	json_open_object(json, "sends_in_flight");
	json_put_if(json, "at_start", known, stats->in_flight.at_start);
	json_put_if(json, "at_end", known, stats->in_flight.at_end);
	json_put_if(json, "throughout", known, stats->in_flight.throughout);
	json_put_if(json, "unsignalled", known, stats->in_flight.unsignalled);
	json_close(json);
	json_close(json);
}

void json_put_notes(struct json_stream *json, const struct report *report)
{
	json_open_list(json, "notes");
	array_for_each(&report->notes.sentences, sentence)
		json_put_string(json, NULL, sentence->text);
	json_close(json);
	json_put_uint(json, "runs", report->notes.runs.count);
	put_outside(json, &report->notes);
	put_period(json, report);
}
