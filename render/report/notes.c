// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <inttypes.h>

#include "analyze/model/jobs.h"
#include "render/report/report.h"
#include "util/units.h"

static bool add_sentence(struct report_notes *notes, struct phrase sentence)
{
	struct phrase *added = array_add(&notes->sentences);

	if (added)
		*added = sentence;
	return added;
}

static bool note_runs(struct report *report)
{
	struct separate_runs *runs = &report->notes.runs;

	if (!runs_find(runs, report->analysis.model))
		return false;
	return runs->count < 2 ||
	       add_sentence(
		       &report->notes,
		       phrase("Warning: the traces hold %zu unrelated runs, the second from %s. "
			      "%s To compare two runs, use ibvtrace diff.",
			      runs->count, format_ns(report_time(report, runs->second_start)).text,
			      report->stats->filter->description ?
				      "The figures mix all that the filter selects." :
				      "The figures mix them."));
}

/* The size that the launcher gave the ranks' job; 0 if there is none, or more than one. */
static uint32_t only_world_size(const struct model *model)
{
	uint32_t size = 0;

	array_for_each(&model->processes, process) {
		uint32_t own = (*process)->pub.world_size;

		if (size && own && own != size)
			return 0;
		size = own ?: size;
	}
	return size;
}

static bool has_unseen_peer(const struct model *model)
{
	array_for_each(&model->qps, qp)
		if (qp_peer_is_unseen(*qp))
			return true;
	return false;
}

/* As when one host's trace or digest was not copied. A rank that uses no verbs is no loss. */
static bool note_absent_ranks(struct report *report)
{
	const struct model *model = report->analysis.model;
	uint32_t size = only_world_size(model), first = 0;
	struct map ranks = {};
	bool done = true;

	if (!size || !has_unseen_peer(model))
		return true;
	array_for_each(&model->processes, process)
		if ((uint32_t)(*process)->pub.rank < size)
			done &= map_put(&ranks, MAP_KEY(0, (*process)->pub.rank), *process);
	while (map_get(&ranks, MAP_KEY(0, first)))
		first++;
	if (done && first < size)
		done = add_sentence(&report->notes,
				    phrase("Warning: the traces hold %zu of the job's %" PRIu32
					   " ranks. The first that they lack is rank %" PRIu32 ".",
					   (size_t)ranks.count, size, first));
	map_clear(&ranks, NULL);
	return done;
}

static bool note_hidden(struct report_notes *notes)
{
	static const char *const nouns[] = { "error", "warning", "info finding" };
	size_t rest = hidden_findings(notes);
	struct phrase list = {};

	for (int severity = 0; severity <= SEVERITY_INFO; severity++) {
		size_t count = notes->hidden[severity];

		rest -= count;
		if (count)
			list = phrase("%s%s%s", list.text,
				      !list.text[0] ? "" :
				      rest	    ? ", " :
						      " and ",
				      phrase_count(count, nouns[severity]).text);
	}
	/* One finding may stand for many, so a hidden one may concern what is shown too. */
	return !list.text[0] ||
	       add_sentence(notes,
			    phrase("The filter hides %s; a report without it has every finding.",
				   list.text));
}

static bool note_in_flight(struct report *report)
{
	const struct sends_in_flight *sends = &report->stats->in_flight;
	struct phrase doubt = {};

	if (!stats_are_of_period(report->stats) || !report->stats->total.sends.bytes_known ||
	    (!sends->at_start && !sends->at_end))
		return true;
	if (sends->unsignalled)
		doubt = phrase(" They include %s, which may have been done by then.",
			       phrase_count(sends->unsignalled, "unsignalled send").text);
	return add_sentence(&report->notes,
			    phrase("Sends in flight: %" PRIu64 " at the period's start, %" PRIu64
				   " at its end, %" PRIu64 " throughout.%s",
				   sends->at_start, sends->at_end, sends->throughout, doubt.text));
}

static bool add_peer(struct report_notes *notes, bool *listed, const struct model_process *peer)
{
	const struct model_process **added;

	if (!peer || listed[peer->index])
		return true;
	listed[peer->index] = true;
	added = array_add(&notes->peers);
	if (added)
		*added = peer;
	return added;
}

static bool list_peers(struct report *report)
{
	size_t count;
	bool *listed, done;

	model_processes(report->analysis.model, &count);
	listed = calloc(count + 1, sizeof(*listed));
	if (!listed)
		return false;
	done = true;
	array_for_each(&report->stats->processes, entry)
		listed[(*entry)->process->index] = true;
	array_for_each(&report->stats->qps, entry)
		if ((*entry)->qp->peer)
			done &= add_peer(&report->notes, listed, (*entry)->qp->peer->process);
	array_for_each(&report->job.waits, pair)
		done &= add_peer(&report->notes, listed, (*pair)->peer->process);
	free(listed);
	return done;
}

int report_notes_make(struct report *report)
{
	bool done = note_runs(report) && note_absent_ranks(report);

	if (report->stats->filter->description)
		done = done && note_hidden(&report->notes) && note_in_flight(report) &&
		       list_peers(report);
	return done ? 0 : -1;
}

void report_notes_clear(struct report_notes *notes)
{
	free(notes->sentences.items);
	free(notes->peers.items);
	*notes = (struct report_notes){};
}
