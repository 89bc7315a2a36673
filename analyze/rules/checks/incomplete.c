// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* missing-events and unconfirmed-events: what is neither in the trace nor counted as lost. */
#include "analyze/rules/rule.h"

/* So many processes of one job share a finding. */
#define LEAST_FOLDED 3

static void tell_of_host(struct diagnosis *d, const struct host *host)
{
	finding_of_host(d, SEVERITY_WARNING, host, NULL, host->cut_short.begin,
			"the trace was cut short");
	finding_say(d,
		    "LTTng did not finish it: it is still recording, or its daemons were killed, "
		    "or a killed process left an event half written in buffers that others share.");
	finding_say(d, "Whole processes may be missing, and counts are lower bounds.");
	finding_advise(d,
		       "Read it after the recording has stopped. With plain lttng commands, "
		       "enable-channel --buffers-pid keeps a killed process from blocking others.");
}

static void tell_of_process(struct diagnosis *d, const struct process *process)
{
	const struct loss *missing = &process->missing;

	if (!process->last_time)
		finding_of_host(d, SEVERITY_WARNING, process->host, process, missing->begin,
				"none of its events is in the trace");
	else if (missing->count)
		finding_of_host(d, SEVERITY_WARNING, process->host, process, missing->begin,
				"at least %s missing", phrase_count(missing->count, "event").text);
	else
		finding_of_host(d, SEVERITY_WARNING, process->host, process, missing->begin,
				"some of its events are missing");
	finding_say(
		d,
		"They fall within a span of %s, and LTTng did not count them as lost. Nothing is "
		"concluded from what this process does not show.",
		phrase_span(missing->end - missing->begin).text);
	if (!process->host->cut_short.end)
		finding_advise(d,
			       "If it was not killed, LTTng's daemon may have given up on it. On a "
			       "loaded machine, raise LTTNG_APP_SOCKET_TIMEOUT for the daemon and "
			       "LTTNG_UST_REGISTER_TIMEOUT for the program.");
}

static void survey_missing(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->hosts, host)
		if ((*host)->cut_short.end)
			tell_of_host(d, *host);
	array_for_each(&model->processes, process)
		if ((*process)->missing.end)
			tell_of_process(d, *process);
}

static int64_t unconfirmed_span(const struct process *process)
{
	return process->unconfirmed.end - process->unconfirmed.begin;
}

static bool is_unconfirmed(const struct process *process)
{
	return process->unconfirmed.end && !process->missing.end;
}

static void tell_of_unconfirmed(struct diagnosis *d, const struct process *process, size_t others)
{
	finding_of_host(d, SEVERITY_INFO, process->host, process, process->unconfirmed.begin,
			"events may be missing in a span of %s",
			phrase_span(unconfirmed_span(process)).text);
	finding_say(d, "No tally of the process covers that time. It was killed or "
		       "stopped, called _exit() or exec(), or was not being recorded.");
	if (others)
		finding_say(d, "The same holds for %zu other processes of its job, for no longer.",
			    others);
}

/* A launcher kills all the ranks of a job that fails, and that is one fact. */
static void survey_job(struct diagnosis *d, const struct model_job *job)
{
	const struct process *longest = NULL;
	size_t count = 0;

	array_for_each(&job->members, member) {
		if (!is_unconfirmed(*member))
			continue;
		count++;
		if (!longest || unconfirmed_span(*member) > unconfirmed_span(longest))
			longest = *member;
	}
	if (count >= LEAST_FOLDED) {
		tell_of_unconfirmed(d, longest, count - 1);
		return;
	}
	array_for_each(&job->members, member)
		if (is_unconfirmed(*member))
			tell_of_unconfirmed(d, *member, 0);
}

static void survey_unconfirmed(struct diagnosis *d, const struct model *model)
{
	const struct model_jobs *jobs = diagnosis_jobs(d);

	array_for_each(&jobs->all, job)
		survey_job(d, job);
	array_for_each(&model->processes, process)
		if (is_unconfirmed(*process) && !jobs->places[(*process)->pub.index].job)
			tell_of_unconfirmed(d, *process, 0);
}

const struct rule missing_events_rule = {
	.name = "missing-events",
	.about_trace = true,
	.survey = survey_missing,
};

const struct rule unconfirmed_events_rule = {
	.name = "unconfirmed-events",
	.about_trace = true,
	.survey = survey_unconfirmed,
};
