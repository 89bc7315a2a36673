/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The report's JSON document, which the page embeds too. */
#pragma once

#include "render/report/report.h"
#include "util/json_stream.h"

/* What the document lists. */
struct json_contents {
	const struct stats_qp *const *qps;
	size_t qp_count;
	const struct stats_process *const *processes;
	size_t process_count;
	size_t most_findings;
	size_t most_ranks;
	size_t most_waits;
	size_t most_counters;
	size_t counters_with_points;
	unsigned int series_steps;
};

void json_put_report(struct json_stream *json, const char *key, const struct report *report,
		     const struct json_contents *contents);

void json_put_bottlenecks(struct json_stream *json, const struct bottlenecks *all);
void json_put_job(struct json_stream *json, const struct report *report,
		  const struct json_contents *contents);

/* Its members `notes`, `runs`, `outside_filter` and `period`. */
void json_put_notes(struct json_stream *json, const struct report *report);

/* Its members that show change over time: `series`, `port_counters` and `link_changes`. */
void json_put_over_time(struct json_stream *json, const struct report *report,
			const struct json_contents *contents);

/* The members that say whose something is. Any of the four may be NULL. */
void json_put_owner(struct json_stream *json, const struct model_host *host,
		    const struct model_process *process, const struct model_device *device,
		    const struct model_qp *qp);
void json_put_peer(struct json_stream *json, const struct model_qp *peer);

/* Leaves it open for its `cause`. Without a `report`, it has no time. */
void json_open_finding(struct json_stream *json, const struct finding *finding,
		       const struct report *report);
