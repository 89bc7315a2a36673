// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/replay.h"

#include "analyze/digest/digest.h"
#include "analyze/digest/estimate.h"
#include "analyze/digest/figures.h"
#include "analyze/digest/notes.h"
#include "analyze/model/private.h"
#include "analyze/stats/internal.h"

/* A send that never completed. It arrived if its peer's count of messages says so. */
struct open_send {
	const struct qp *qp;
	uint64_t message;
	int64_t posted;
	uint32_t length;
};

static bool is_thinned(const struct model_process *process)
{
	return ((const struct process *)process)->thinned;
}

static void count_if_delivered(struct stats *stats, const struct open_send *send)
{
	struct stats_qp *entry = send->message < send->qp->peer->messages_received ?
					 stats_obtain_qp(stats, &send->qp->pub) :
					 NULL;
	struct series_bin *bin;

	if (!entry)
		return;
	entry->delivered++;
	entry->delivered_bytes += send->length;
	if (filter_by_qp(stats->filter) && send->qp->process->thinned)
		return;
	bin = series_bin_at(&stats->series, send->posted);
	bin->delivered++;
	bin->delivered_bytes += send->length;
}

/* As analyze/stats/deliveries.c does where it sees the peer's receives. */
static void take_open_send(struct replay *replay, const struct model_retired *retired)
{
	const struct model_request *request = retired->request;
	const struct qp *qp = qp_of(retired->qp), *peer = qp->peer;
	struct open_send send = { qp, request->message, request->posted, request->length }, *later;

	if (!peer || !(qp->process->thinned || peer->process->thinned) || !qp->skips_signals ||
	    !qp_is_reliable(qp) || !messages_in_step(qp, peer) || opcode_reads(request->opcode))
		return;
	if (!peer->rq.stale)
		count_if_delivered(replay->stats, &send);
	else if ((later = array_add(&replay->open_sends)))
		*later = send;
	else
		replay->stats->out_of_memory = true;
}

static void on_posted(void *data, const struct model_process *process, const struct model_qp *qp,
		      const struct model_request *request)
{
	struct replay *replay = data;

	if (is_thinned(process))
		return;
	if (replay->gathers_flows)
		flows_add_post(&replay->flows, process, qp, request);
	if (replay->observer.posted)
		replay->observer.posted(replay->observer.data, process, qp, request);
}

static void on_retired(void *data, const struct model_retired *retired)
{
	struct replay *replay = data;
	bool thinned = is_thinned(retired->device->process);

	if (replay->stats && retired->queue == EV_QUEUE_SEND && retired->outcome == MODEL_ABANDONED)
		take_open_send(replay, retired);
	if (!thinned && replay->gathers_flows)
		flows_add_retired(&replay->flows, retired);
	if (thinned && replay->stats)
		stats_show_request(replay->stats, retired);
	else if (replay->observer.retired)
		replay->observer.retired(replay->observer.data, retired);
}

static void on_event(void *data, const struct event *event, const struct model_process *process,
		     const struct model_qp *qp)
{
	struct replay *replay = data;

	if (replay->stats && process && is_thinned(process))
		stats_show_event(replay->stats, event, process, qp);
	else if (replay->observer.event)
		replay->observer.event(replay->observer.data, event, process, qp);
}

static void on_gap(void *data, const struct event_gap *gap)
{
	struct replay *replay = data;

	if (replay->observer.gap)
		replay->observer.gap(replay->observer.data, gap);
}

/* A summary that cannot be read counts as one; replay_restore() reports it. */
static bool has_thinned_digest(struct reader *reader)
{
	struct digest_origins origins = {};
	struct bytes content = {};
	struct bytes_cursor in;
	struct error error;
	bool found = false;

	for (size_t i = 0; !found && i < reader_digest_count(reader); i++)
		found = digest_read_section(reader, i, DIGEST_SUMMARY, &content, &in, &error) ||
			!origins_add(&origins, "", &in) || origins.thinned;
	origins_clear(&origins);
	free(content.data);
	return found;
}

struct model_observer replay_observer(struct replay *replay)
{
	replay->flows.most_samples = DEFAULT_SAMPLES;
	replay->gathers_flows = has_thinned_digest(replay->reader);
	if (!reader_digest_count(replay->reader))
		return replay->observer;
	return (struct model_observer){ on_posted, on_retired, on_event, on_gap, replay };
}

/* A process's part of a section. */
struct process_record {
	struct process *process; /* NULL if the model lacks it */
	struct time_origin origin;
	int64_t last;
	uint64_t qps;
	struct bytes_cursor content;
};

static struct map_key process_key(uint32_t host, uint32_t pid_ns, uint32_t pid,
				  uint64_t start_ticks)
{
	return MAP_KEY((uint64_t)host << 32 | pid_ns, start_ticks << 24 ^ pid);
}

static bool list_processes(struct map *known, const struct model *model)
{
	array_for_each(&model->processes, slot) {
		const struct model_process *process = &(*slot)->pub;

		if (!map_put(known,
			     process_key(process->host->index, process->pid_ns, process->pid,
					 (*slot)->start_ticks),
			     *slot))
			return false;
	}
	return true;
}

static bool next_record(const struct reader *reader, size_t digest, const struct map *known,
			struct bytes_cursor *in, struct process_record *record)
{
	uint64_t host, pid_ns, pid, start_ticks;

	if (in->at == in->end)
		return false;
	host = bytes_get_number(in);
	pid_ns = bytes_get_number(in);
	pid = bytes_get_number(in);
	start_ticks = bytes_get_number(in);
	record->origin = (struct time_origin){ reader, digest, host, bytes_get_signed(in) };
	record->last = bytes_get_signed(in);
	record->qps = bytes_get_number(in);
	record->content = get_sized(in);
	if (in->failed || host >= reader_digest_host_count(reader, digest))
		return false;
	record->process = map_get(known, process_key(reader_digest_host(reader, digest, host),
						     pid_ns, pid, start_ticks));
	return true;
}

struct restoration {
	struct replay *replay;
	struct model *model;
	struct digest_origins *origins;
	struct map known;
	struct incident **incidents;
	struct seen_in {
		const char *digest;
		int64_t first;
		int64_t last;
	} * seen; /* by the process's index */
};

/* Checkpoints count from a trace's start, so a thinned process cannot be pieced together. */
static int check_once(struct restoration *r, const struct process_record *record, const char *path,
		      struct error *error)
{
	const struct process *process = record->process;
	struct seen_in *seen = &r->seen[process->pub.index];
	bool overlaps = record->origin.base <= seen->last && seen->first <= record->last;

	if (seen->digest && seen->digest != path && (process->thinned || overlaps))
		return error_set(
			error,
			"%s and %s both hold process %u of %s; make one digest of both their traces",
			seen->digest, path, process->pub.pid, process->pub.host_name);
	*seen = (struct seen_in){ path, record->origin.base, record->last };
	return 0;
}

static bool has_blocks(const struct process_record *record)
{
	return record->process && record->process->thinned &&
	       record->content.at != record->content.end;
}

/* Where the digest is damaged, its notes and figures would be given to the wrong QPs. */
static bool has_same_qps(const struct process_record *record)
{
	return record->qps == record->process->qps.count;
}

static void restore_process(struct restoration *r, const struct process_record *record)
{
	struct codec codec =
		codec_for_loading(r->model, record->process, record->content, record->origin);

	r->origins->of_process.items[record->process->pub.index] = record->origin.digest + 1;
	if (!has_same_qps(record))
		return;
	codec.incidents = r->incidents;
	codec.stats = r->replay->stats;
	notes_carry(&codec);
	if (codec.stats)
		figures_carry(&codec);
}

static int restore_digest(struct restoration *r, size_t digest, struct bytes *content,
			  struct error *error)
{
	struct reader *reader = r->replay->reader;
	const char *path = reader_digest_path(reader, digest);
	struct process_record record;
	struct bytes_cursor in;

	if (digest_read_section(reader, digest, DIGEST_SUMMARY, content, &in, error))
		return -1;
	if (!origins_add(r->origins, path, &in))
		return error_set(error, "out of memory");
	callers_load(r->model, get_sized(&in));
	while (next_record(reader, digest, &r->known, &in, &record)) {
		if (record.process && check_once(r, &record, path, error))
			return -1;
		if (has_blocks(&record))
			restore_process(r, &record);
	}
	return 0;
}

static int check_filter(const struct restoration *r, struct error *error)
{
	const struct stats *stats = r->replay->stats;

	array_for_each(&r->model->processes, process) {
		const struct digest_origin *origin =
			origin_of_process(r->origins, &(*process)->pub);

		if (origin && stats && filter_by_time(stats->filter) &&
		    filter_has_process(stats->filter, &(*process)->pub))
			return origin_refuse(origin, stats->filter->from ? "--from" : "--to",
					     error);
	}
	return 0;
}

int replay_restore(struct replay *replay, struct model *model, struct digest_origins *origins,
		   struct error *error)
{
	struct restoration r = { replay, model, origins };
	struct bytes content = {};
	int status = 0;

	if (!reader_digest_count(replay->reader))
		return 0;
	r.incidents = incidents_by_process(model);
	r.seen = calloc(model->process_count + 1, sizeof(*r.seen));
	origins->of_process.items = calloc(model->process_count + 1, sizeof(uint32_t));
	if (!r.incidents || !r.seen || !origins->of_process.items ||
	    !list_processes(&r.known, model))
		status = error_set(error, "out of memory");
	origins->of_process.count = origins->of_process.capacity =
		origins->of_process.items ? model->process_count : 0;
	for (size_t i = 0; !status && i < reader_digest_count(replay->reader); i++)
		status = restore_digest(&r, i, &content, error);
	status = status ?: check_filter(&r, error);
	map_clear(&r.known, NULL);
	free(r.incidents);
	free(r.seen);
	free(content.data);
	return status;
}

static bool any_thinned(const struct model *model)
{
	array_for_each(&model->processes, process)
		if ((*process)->thinned)
			return true;
	return false;
}

int replay_join(struct replay *replay, struct model *model, struct error *error)
{
	struct process_record record;
	struct bytes content = {};
	struct map known = {};
	int status = 0;
	bool failed;

	if (!any_thinned(model))
		return 0;
	failed = !list_processes(&known, model);
	array_for_each(&model->processes, process) {
		content.size = 0;
		flows_save(&replay->flows, *process, &content);
		flow_index_add(&replay->index, *process, bytes_read(&content),
			       (struct time_origin){ .base = (*process)->pub.first_time });
	}
	failed |= content.failed || replay->flows.out_of_memory;
	flows_clear(&replay->flows);
	for (size_t i = 0; !status && i < reader_digest_count(replay->reader); i++) {
		struct bytes_cursor in;

		status = digest_read_section(replay->reader, i, DIGEST_FLOWS, &content, &in, error);
		while (!status && next_record(replay->reader, i, &known, &in, &record))
			if (record.process)
				flow_index_add(&replay->index, record.process, record.content,
					       record.origin);
	}
	flow_index_join(&replay->index);
	map_clear(&known, NULL);
	free(content.data);
	if (!status && (failed || replay->index.out_of_memory))
		return error_set(error, "out of memory");
	return status;
}

/* The model leaves these to the samples, which have far more of them than the kept events. */
static void tell_late_receive(void *data, const struct flow *sender, const struct flow *receiver)
{
	const struct flow_sample *send = &sender->sample, *receive = &receiver->sample;
	const struct model_message message = { &sender->qp->pub, .posted = send->posted,
					       .opcode = EV_NO_OPCODE };
	struct qp *qp = receiver->qp;
	int64_t last_receive = qp->last_receive;

	if (receive->posted <= send->posted ||
	    !(qp->process->thinned || sender->qp->process->thinned))
		return;
	qp->last_receive = receive->number ? receive->completed - receive->interval : 0;
	CALL_QP_HOOKS(qp, ON_LATE_RECEIVE,
		      .request = &(struct model_request){ .posted = receive->posted },
		      .message = &message, .time = receive->completed);
	qp->last_receive = last_receive;
}

void replay_estimate(struct replay *replay)
{
	if (!replay->index.processes.count)
		return;
	flow_index_messages(&replay->index, tell_late_receive, NULL);
	if (!replay->stats)
		return;
	array_for_each(&replay->open_sends, send)
		count_if_delivered(replay->stats, send);
	late_polls_estimate(&replay->stats->time_uses, &replay->index);
	waits_clear(&replay->stats->waits);
	replay->stats->waits = (struct waits){ .estimated = true };
	waits_estimate(&replay->stats->waits, &replay->index);
}

int replay_add_qp_figures(struct replay *replay, struct model *model, struct error *error)
{
	struct process_record record;
	struct bytes content = {};
	struct map known = {};
	int status;

	if (!replay->stats || !any_thinned(model))
		return 0;
	status = list_processes(&known, model) ? 0 : error_set(error, "out of memory");
	for (size_t i = 0; !status && i < reader_digest_count(replay->reader); i++) {
		struct bytes_cursor in;

		status = digest_read_section(replay->reader, i, DIGEST_SUMMARY, &content, &in,
					     error);
		if (status)
			break;
		get_sized(&in); /* its origin */
		get_sized(&in); /* its callers */
		while (next_record(replay->reader, i, &known, &in, &record)) {
			struct codec codec;

			if (!has_blocks(&record) || !has_same_qps(&record))
				continue;
			codec = codec_for_loading(model, record.process, record.content,
						  record.origin);
			codec.stats = replay->stats;
			figures_carry_qps(&codec);
		}
	}
	map_clear(&known, NULL);
	free(content.data);
	return status;
}

void replay_clear(struct replay *replay)
{
	flows_clear(&replay->flows);
	flow_index_clear(&replay->index);
	free(replay->open_sends.items);
	memset(&replay->open_sends, 0, sizeof(replay->open_sends));
}
