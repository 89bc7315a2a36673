// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/report/digests.h"

#include <limits.h>

#include "analyze/model/state.h"
#include "util/text.h"

#define LINES 5

/* Sentences, not yet escaped. Those that do not apply are empty. */
struct digest_note {
	char lines[LINES][PATH_MAX + 512];
};

/* The one whose trace is most worth a look, or NULL. */
static const struct model_process *first_thinned(const struct report *report)
{
	const struct digest_origins *origins = &report->analysis.digests;

	array_for_each(&report->findings, finding) {
		if (origin_of_process(origins, (*finding)->culprit))
			return (*finding)->culprit;
		if (origin_of_process(origins, (*finding)->process))
			return (*finding)->process;
	}
	array_for_each(&report->stats->processes, entry)
		if (origin_of_process(origins, (*entry)->process))
			return (*entry)->process;
	return NULL;
}

/* Why such a message was dropped shows only in the requests of both ends at that moment. */
static const struct qp *first_unexplained_drop(const struct report *report)
{
	const struct digest_origins *origins = &report->analysis.digests;

	array_for_each(&report->findings, finding)
		if (!strcmp((*finding)->rule, "no-receive"))
			return NULL;
	array_for_each(&report->analysis.model->qps, qp)
		if ((*qp)->messages_addressed > (*qp)->messages_received &&
		    origin_of_process(origins, (*qp)->pub.process))
			return *qp;
	return NULL;
}

static void make_note(struct digest_note *note, const struct report *report)
{
	const struct digest_origins *origins = &report->analysis.digests;
	const struct model_process *process = first_thinned(report);
	const struct digest_origin *origin = origin_of_process(origins, process);
	const struct qp *dropping = origin ? first_unexplained_drop(report) : NULL;
	size_t size = sizeof(note->lines[0]);

	*note = (struct digest_note){};
	if (!origins->thinned)
		return;
	snprintf(note->lines[0], size,
		 "%zu %s single requests only around failures and at the end.", origins->thinned,
		 origins->thinned == 1 ? "digest keeps" : "digests keep");
	snprintf(note->lines[1], size, "Counts cover the whole run; %s",
		 filter_by_qp(report->stats->filter) ?
			 "one QP's sizes, calls and plots are not kept." :
			 "waits and transits are estimated from samples.");
	if (!origin)
		return;
	snprintf(note->lines[2], size,
		 "The whole timeline, --from, --to and export need the traces.");
	snprintf(note->lines[3], size, "That of %s %u is on %s, in %s%s.",
		 process->rank >= 0 ? "rank" : "pid",
		 process->rank >= 0 ? (uint32_t)process->rank : process->pid, origin->host,
		 origin->traces.count ? origin->traces.items[0] : "?",
		 origin->traces.count > 1 ? " or one that --json lists with it" : "");
	if (dropping)
		snprintf(
			note->lines[4], size,
			"Not all unreliable messages to pid %u were received; its trace on %s and the senders' may tell why.",
			dropping->pub.process->pid,
			origin_of_process(origins, dropping->pub.process)->host);
}

void text_write_digests(FILE *out, const struct report *report)
{
	struct digest_note note;

	make_note(&note, report);
	for (int i = 0; i < LINES && note.lines[i][0]; i++) {
		text_write(out, note.lines[i], TEXT_TERMINAL);
		fputc('\n', out);
	}
}

static void put_origin(struct json_stream *json, const struct digest_origin *origin)
{
	json_open_object(json, NULL);
	json_put_string(json, "path", origin->path);
	json_put_bool(json, "thinned", origin->thinned);
	json_put_name(json, "host", origin->host);
	json_open_array(json, "traces");
	array_for_each(&origin->traces, trace)
		json_put_string(json, NULL, *trace);
	json_close(json);
	json_close(json);
}

void json_put_digests(struct json_stream *json, const struct report *report, size_t most)
{
	const struct digest_origins *origins = &report->analysis.digests;
	struct digest_note note;

	if (!origins->all.count) {
		json_put_null(json, "digests");
		return;
	}
	make_note(&note, report);
	json_open_object(json, "digests");
	json_put_uint(json, "count", origins->all.count);
	json_put_uint(json, "thinned", origins->thinned);
	json_put_bool(json, "waits_estimated", report->stats->waits.estimated);
	json_open_array(json, "limits");
	for (int i = 0; i < LINES && note.lines[i][0]; i++)
		json_put_string(json, NULL, note.lines[i]);
	json_close(json);
	json_open_list(json, "files");
	for (size_t i = 0; i < MIN(origins->all.count, most); i++)
		put_origin(json, &origins->all.items[i]);
	json_close(json);
	json_close(json);
}
