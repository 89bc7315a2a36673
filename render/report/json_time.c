// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The members of the report's JSON that show change over time. */
#include "render/report/json.h"

struct series_column {
	const char *key;
	size_t offset; /* of a count in struct series_bin, unless `percent` is set */
	double percent;
	bool known;
};

static void put_column(struct json_stream *json, const struct series_view *view,
		       const struct series_column *column)
{
	json_open_array(json, column->key);
	for (unsigned int step = 0; step < view->count; step++) {
		bool known = column->known;
		struct series_bin sum;
		uint64_t value;

		series_step(view, step, &sum);
		if (column->percent)
			known = series_percentile(&sum, column->percent, &value);
		else
			memcpy(&value, (char *)&sum + column->offset, sizeof(value));
		/* Depth is seen only when a send completes. A stalled queue is not an empty one. */
		if (column->offset == offsetof(struct series_bin, max_depth) && !value)
			known = false;
		json_put_if(json, NULL, known, value);
	}
	json_close(json);
}

static void put_series(struct json_stream *json, const struct report *report, unsigned int steps)
{
	const struct stats_queue *sends = &report->stats->total.sends;
	const struct stats_queue *recvs = &report->stats->total.recvs;
	const struct series_column columns[] = {
		{ "sends", offsetof(struct series_bin, sends), 0, sends->completions_known },
		{ "send_bytes", offsetof(struct series_bin, send_bytes), 0, sends->bytes_known },
		{ "delivered", offsetof(struct series_bin, delivered), 0,
		  sends->completions_known },
		{ "delivered_bytes", offsetof(struct series_bin, delivered_bytes), 0,
		  sends->bytes_known },
		{ "recvs", offsetof(struct series_bin, recvs), 0, recvs->completions_known },
		{ "recv_bytes", offsetof(struct series_bin, recv_bytes), 0, recvs->bytes_known },
		{ "errors", offsetof(struct series_bin, errors), 0, sends->errors_known },
		{ "send_depth_max", offsetof(struct series_bin, max_depth), 0, sends->bytes_known },
		{ "latency_p50_ns", .percent = 50 },
		{ "latency_p99_ns", .percent = 99 },
		{ "latency_max_ns", .percent = 100 },
	};
	struct series_view view = series_view(&report->stats->series, steps);

	json_open_object(json, "series");
	json_break_lines(json);
	json_put_if(json, "start_ns", view.count, report_time(report, view.series->start));
	json_put_if(json, "interval_ns", view.count, view.interval);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		put_column(json, &view, &columns[i]);
	json_close(json);
}

static void put_port(struct json_stream *json, uint64_t guid, unsigned int port, const char *name)
{
	json_put_hex64(json, "guid", guid);
	json_put_uint(json, "port", port);
	json_put_name(json, "name", name);
}

static void open_sampled(struct json_stream *json, const struct event_source *source)
{
	json_open_object(json, NULL);
	json_put_string(json, "host", source->host);
	json_put_name(json, "device", source->device);
}

static void put_counter(struct json_stream *json, const struct report *report,
			const struct port_counter *counter, bool with_points)
{
	open_sampled(json, counter->source);
	put_port(json, counter->last.guid, counter->last.port, counter->last.name);
	json_put_string(json, "counter", counter->last.counter);
	json_put_uint(json, "increase", counter->increase);
	json_put_bool(json, "saturated", counter->saturated);
	json_open_array(json, "points");
	for (size_t i = 0; with_points && i < counter->points.count; i++) {
		json_open_array(json, NULL);
		json_put_int(json, NULL, report_time(report, counter->points.items[i].time));
		json_put_uint(json, NULL, counter->points.items[i].increase);
		json_close(json);
	}
	json_close(json);
	json_close(json);
}

static void put_change(struct json_stream *json, const struct report *report,
		       const struct port_change *seen)
{
	const struct ev_cable *cable = &seen->change.cable;

	open_sampled(json, seen->source);
	put_port(json, cable->guid, cable->port, cable->name);
	if (cable->peer_guid) {
		json_open_object(json, "peer");
		put_port(json, cable->peer_guid, cable->peer_port, cable->peer_name);
		json_close(json);
	} else {
		json_put_null(json, "peer");
	}
	json_put_string(json, "kind", seen->change.kind);
	json_put_name(json, "before", seen->change.before);
	json_put_name(json, "after", seen->change.after);
	json_put_int(json, "time_ns", report_time(report, seen->time));
	json_close(json);
}

void json_put_over_time(struct json_stream *json, const struct report *report,
			const struct json_contents *contents)
{
	const struct ports *ports = &report->stats->ports;

	put_series(json, report, contents->series_steps);
	json_open_list(json, "port_counters");
	for (size_t i = 0; i < MIN(ports->counters.count, contents->most_counters); i++)
		put_counter(json, report, ports->counters.items[i],
			    i < contents->counters_with_points);
	json_close(json);
	json_open_list(json, "link_changes");
	for (size_t i = 0; i < ports->changes.count; i++)
		put_change(json, report, &ports->changes.items[i]);
	json_close(json);
	json_put_uint(json, "link_changes_omitted", ports->changes_seen - ports->changes.count);
}
