// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/diff/summary.h"

#include "analyze/model/activity.h"
#include "analyze/model/runs.h"
#include "util/text.h"

/* What the passes over a run's processes share. */
struct summariser {
	struct run_summary *run;
	const struct stats *stats;
	struct model_jobs jobs;
	struct contention *contentions; /* by the job's index */
	struct unevenness unevenness;
};

static uint64_t sends_of(const struct qp *qp)
{
	return MAX(qp->pub.sends.posted, qp_activity(qp)->counts.sends);
}

static uint64_t sends_to(const struct qp *qp)
{
	return qp->peer ? sends_of(qp->peer) : 0;
}

static uint64_t receives_of(const struct qp *qp)
{
	return MAX(qp->pub.recvs.completed, qp_activity(qp)->counts.recv_completions);
}

static enum role role_of(const struct process *process)
{
	const struct qp *busiest = NULL, *peer;
	uint64_t most = 0;

	array_for_each(&process->qps, qp) {
		uint64_t requests = sends_of(*qp) + MAX(receives_of(*qp), sends_to(*qp));

		if (requests > most) {
			most = requests;
			busiest = *qp;
		}
	}
	if (!busiest)
		return ROLE_PASSIVE;
	peer = busiest->peer;
	if (peer && peer->process == process)
		return ROLE_BOTH;
	if (!sends_of(busiest))
		return receives_of(busiest) ? ROLE_RECEIVER : ROLE_PASSIVE;
	if (!receives_of(busiest) && !sends_to(busiest))
		return ROLE_SENDER;
	if (!peer || !busiest->first_post || !peer->first_post)
		return ROLE_BOTH;
	return busiest->first_post < peer->first_post ? ROLE_FIRST : ROLE_SECOND;
}

/* The opcode that carried nearly all that it sent, or NULL. */
static const char *usual_opcode(const struct stats *stats, const struct process *process)
{
	double weights[OPCODE_UNKNOWN] = {}, sum = 0;

	array_for_each(&process->qps, qp) {
		for (unsigned int slot = 0; slot < OPCODE_UNKNOWN; slot++) {
			struct opcode_count count =
				stats_qp_opcode(stats->qps.items[(*qp)->pub.index], slot);

			weights[slot] += (double)count.bytes + (double)count.completed;
			sum += (double)count.bytes + (double)count.completed;
		}
	}
	for (unsigned int slot = 0; slot < OPCODE_UNKNOWN; slot++)
		if (weights[slot] > 0.8 * sum)
			return opcode_name(slot);
	return NULL;
}

static bool measure(const struct summariser *s, struct run_work *work,
		    const struct process *process)
{
	const struct stats_process *entry = s->stats->processes.items[process->pub.index];
	const struct model_job *job = s->jobs.places[process->pub.index].job;
	struct contention contention = job ? s->contentions[job->index] : (struct contention){};
	const struct stats_queue *queue;
	uint64_t sends = 0, receives = 0;

	*work = (struct run_work){ .processes = 1, .qps = process->qps.count };
	array_for_each(&process->qps, qp) {
		sends += sends_of(*qp);
		receives += receives_of(*qp);
		work->has_peers |= (*qp)->peer != NULL;
		work->largest = MAX(work->largest, (*qp)->longest_send);
		work->in_flight += (*qp)->pub.sends.max_depth;
	}
	s->run->requests += sends + receives;
	s->run->contention = MAX(s->run->contention, contention.share);
	work->contention_known = contention.known;
	work->sends = sends || process_history(process)->sends.count;
	work->paces[PACE_BY_REQUESTS] =
		pace_by_requests(s->stats, process, work->sends, contention, &s->unevenness);
	work->paces[PACE_BY_COUNTS] = pace_by_counts(process, work->sends, contention);
	queue = work->sends ? &entry->traffic.sends : &entry->traffic.recvs;
	if (queue->bytes_known && !queue->sampled) {
		work->sized = (double)queue->delivered;
		work->bytes = (double)queue->delivered_bytes;
		work->depth = process->losses.any.end ? 0 : entry->traffic.sends.counts.max_depth;
	}
	return !histogram_merge(&work->latency, entry->traffic.latency) &&
	       settings_gather(&work->settings, &s->run->texts, process,
			       usual_opcode(s->stats, process));
}

static bool add_processes(struct summariser *s, const struct model *model)
{
	array_for_each(&s->jobs.all, job)
		s->contentions[job->index] = contention_of(job, s->stats);
	array_for_each(&model->processes, slot) {
		const struct process *process = *slot;
		struct run_process *added;

		/* One that is known only by the lack of its events. */
		if (!process->devices.count)
			continue;
		added = array_add(&s->run->processes);
		if (!added || !measure(s, &added->work, process))
			return false;
		added->rank = process->pub.rank;
		added->role = role_of(process);
		text_copy(added->program, sizeof(added->program), process->pub.comm);
	}
	return true;
}

static bool add_timed(struct run_summary *run, struct stats_timed *const *items, size_t count,
		      bool stage)
{
	for (size_t i = 0; i < count; i++) {
		struct run_timed *added = array_add(&run->timed);

		if (!added || histogram_merge(&added->timed.durations, &items[i]->durations))
			return false;
		text_copy(added->timed.name, sizeof(added->timed.name), items[i]->name);
		added->stage = stage;
	}
	return true;
}

static void describe_recording(struct run_summary *run, const struct reader *reader,
			       const struct model *model)
{
	const struct reader_totals *read = reader_totals(reader);

	run->events = read->events;
	run->start = read->first_time;
	run->duration = (int64_t)((uint64_t)read->last_time - read->first_time);
	run->complete = reader_is_complete(reader);
	run->lost = read->lost;
	run->overwritten = read->causes & 1U << GAP_OVERWRITTEN;
	run->qps = model->qps.count;
	run->detail = RUN_DETAIL_FULL;
	array_for_each(&model->processes, process) {
		const struct model_host *host = (*process)->pub.host;

		if (!host->records[EV_POST_SEND] || !host->records[EV_COMPLETION])
			run->detail = RUN_DETAIL_CONTROL;
		else if (host->records[EV_BATCH])
			run->detail = MIN(run->detail, RUN_DETAIL_PACKED);
	}
}

static bool summarise(struct run_summary *run, const struct analysis *analysis,
		      const struct stats *stats)
{
	struct summariser s = { run, stats, .unevenness = unevenness_of(&stats->series) };
	struct separate_runs separate = {};
	bool done = jobs_find(&s.jobs, analysis->model) && runs_find(&separate, analysis->model);

	run->separate_runs = separate.count;
	s.contentions = calloc(s.jobs.all.count + 1, sizeof(*s.contentions));
	done = done && s.contentions && add_processes(&s, analysis->model) &&
	       add_timed(run, stats->calls.items, stats->calls.count, false) &&
	       add_timed(run, stats->stages.items, stats->stages.count, true) &&
	       run_add_remarks(run, analysis);
	free(s.contentions);
	jobs_clear(&s.jobs);
	return done;
}

int run_summarise(struct run_summary *run, struct reader *reader,
		  void (*progress)(void *data, double fraction), struct error *error)
{
	/* With this, the statistics' processes and QPs have the model's indexes. */
	static const struct filter everything;
	struct stats *stats = stats_create(&everything, reader_totals(reader), false);
	struct analysis_options how = { .progress = progress,
					.stats = stats,
					.attach = history_attach };
	struct analysis analysis;
	int status;

	if (!stats)
		return error_set(error, "out of memory");
	status = analysis_run(&analysis, reader, &how, error);
	if (!status) {
		describe_recording(run, reader, analysis.model);
		if (!summarise(run, &analysis, stats))
			status = error_set(error, "out of memory");
		analysis_clear(&analysis);
	}
	stats_destroy(stats);
	return status;
}

void run_summary_clear(struct run_summary *run)
{
	array_for_each(&run->processes, process)
		histogram_clear(&process->work.latency);
	array_for_each(&run->timed, timed)
		histogram_clear(&timed->timed.durations);
	array_for_each(&run->remarks, remark) {
		free(remark->name);
		free(remark->variety);
		free(remark->text);
	}
	array_for_each(&run->builds, build) {
		free(build->name);
		free(build->version);
	}
	free(run->processes.items);
	free(run->timed.items);
	free(run->remarks.items);
	free(run->builds.items);
	map_clear(&run->texts, free);
	*run = (struct run_summary){};
}

const char *run_detail_name(enum run_detail detail)
{
	static const char *const names[] = { "control", "packed", "full" };

	return names[detail];
}
