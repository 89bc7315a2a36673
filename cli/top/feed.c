// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/top/feed.h"

#include "analyze/clocks.h"
#include "util/text.h"

/* How long what has ended stays in view. */
#define LINGER_NS ((int64_t)(10 * NS_PER_S))

/* What is kept of a QP from one interval to the next. */
struct qp_history {
	struct model_counts sends;
	struct model_counts recvs;
	struct histogram latency; /* of this interval */
	uint8_t failure;
};

static struct qp_history *history_of(struct feed *feed, const struct model_qp *qp)
{
	struct qp_history *history =
		map_obtain(&feed->histories, MAP_KEY(0, qp->index), sizeof(*history));

	feed->out_of_memory |= !history;
	return history;
}

static void free_history(void *history)
{
	if (history)
		histogram_clear(&((struct qp_history *)history)->latency);
	free(history);
}

static void on_retired(void *data, const struct model_retired *retired)
{
	bool timed = retired->queue == EV_QUEUE_SEND && retired->latency >= 0;
	struct feed *feed = data;
	struct qp_history *history;

	if (!retired->qp || retired->outcome != MODEL_COMPLETED || !(timed || retired->status))
		return;
	history = history_of(feed, retired->qp);
	if (!history)
		return;
	if (!retired->status)
		feed->out_of_memory |= !!histogram_add(&history->latency, retired->latency);
	else if (!history->failure)
		history->failure = retired->status;
}

static void on_event(void *data, const struct event *event, const struct model_process *process,
		     const struct model_qp *qp)
{
	struct feed *feed = data;

	feed->out_of_memory |= !waits_take(&feed->waits, event);
}

struct feed *feed_open(const char *url, uint64_t interval_ns, struct error *error)
{
	struct feed *feed = calloc(1, sizeof(*feed));

	error_set(error, "out of memory");
	if (!feed)
		return NULL;
	feed->interval = interval_ns;
	feed->url = strdup(url);
	feed->model = model_create(
		&(struct model_observer){ .retired = on_retired, .event = on_event, .data = feed });
	if (feed->url && feed->model && (feed->reader = reader_open_live(url, error)))
		return feed;
	feed_close(feed);
	return NULL;
}

void feed_close(struct feed *feed)
{
	if (feed->model)
		model_destroy(feed->model);
	reader_close(feed->reader);
	map_clear(&feed->histories, free_history);
	map_clear(&feed->waits, free);
	free(feed->rows.items);
	free(feed->url);
	free(feed);
}

static double rate(bool known, uint64_t now, uint64_t before, double seconds)
{
	if (!known)
		return FIGURE_UNKNOWN;
	/* A refused post is taken back. */
	return now > before ? (double)(now - before) / seconds : 0;
}

static void set_latency(struct row *row, const struct histogram *latency)
{
	row->figures[FIGURE_P50] =
		latency->count ? histogram_percentile(latency, 50) : FIGURE_UNKNOWN;
	row->figures[FIGURE_P99] =
		latency->count ? histogram_percentile(latency, 99) : FIGURE_UNKNOWN;
}

static void describe_sampled(struct row *row, const struct model_qp *qp,
			     const struct qp_history *history, double seconds)
{
	const struct sampled_queue sends = model_qp_sampled(qp, EV_QUEUE_SEND);
	const struct sampled_queue recvs = model_qp_sampled(qp, EV_QUEUE_RECV);

	row->sampled = sends.posted || recvs.completed;
	if (!row->sampled)
		return;
	row->figures[FIGURE_SENDS] =
		rate(sends.posted, qp->sends.posted, history->sends.posted, seconds);
	row->figures[FIGURE_RECVS] =
		rate(recvs.completed, qp->recvs.completed, history->recvs.completed, seconds);
	row->figures[FIGURE_DEPTH] = sends.completed ? qp->sample->outstanding : FIGURE_UNKNOWN;
}

static void describe_qp(struct row *row, const struct model_qp *qp,
			const struct qp_history *history, double seconds)
{
	bool posts = model_qp_posts_known(qp, EV_QUEUE_SEND), ends = model_qp_completions_known(qp);
	double *figures = row->figures;

	*row = (struct row){
		.qp_num = qp->qp_num,
		.order = qp->index,
		.type = model_qp_type_name(qp),
		.failure = history->failure ? ev_label(EV_FIELD_WC_STATUS, history->failure) : NULL,
		.ended = qp->ended,
	};
	text_copy(row->name, sizeof(row->name), qp->device->name);
	figures[FIGURE_SENDS] = rate(posts, qp->sends.posted, history->sends.posted, seconds);
	figures[FIGURE_RECVS] = rate(ends, qp->recvs.completed, history->recvs.completed, seconds);
	figures[FIGURE_SENT_BYTES] =
		rate(posts && ends, qp->sends.bytes, history->sends.bytes, seconds);
	figures[FIGURE_RECEIVED_BYTES] = rate(ends, qp->recvs.bytes, history->recvs.bytes, seconds);
	figures[FIGURE_DEPTH] = posts && ends ? qp->sends.depth : FIGURE_UNKNOWN;
	figures[FIGURE_ERRORS] =
		model_qp_errors_known(qp) ? qp->sends.errors + qp->recvs.errors : FIGURE_UNKNOWN;
	set_latency(row, &history->latency);
	describe_sampled(row, qp, history, seconds);
}

static void describe_process(struct row *row, const struct model_process *process)
{
	*row = (struct row){
		.host = process->host->name,
		.pid = process->pid,
		.order = process->index,
		.ended = process->ended,
	};
	text_copy(row->name, sizeof(row->name), process->comm);
	for (int i = 0; i < FIGURES; i++)
		row->figures[i] = FIGURE_UNKNOWN;
}

static void add_to_process(struct row *process, const struct row *qp)
{
	process->qp_count++;
	process->sampled |= qp->sampled;
	process->failure = process->failure ?: qp->failure;
	for (int i = 0; i < FIGURES; i++) {
		if (process->figures[i] < 0)
			process->figures[i] = qp->figures[i];
		else if (qp->figures[i] > 0)
			process->figures[i] += qp->figures[i];
	}
}

/* Fills in the rows of a process and of its `count` QPs, and begins their next interval. */
static void sample_process(struct feed *feed, const struct model_process *process,
			   const struct model_qp *const *qps, size_t count, double seconds)
{
	struct row *first = &feed->rows.items[feed->rows.count];
	struct process_wait *wait =
		waits_find(&feed->waits, process->host->index, process->pid_ns, process->pid);
	struct histogram latency = {};

	describe_process(first, process);
	feed->nameless += !process->comm[0] && !process->ended;
	if (wait && !process->ended) {
		waits_describe(wait, reader_time(feed->reader), first->note);
		wait->has_row = true;
	}
	for (size_t i = 0; i < count; i++) {
		struct qp_history *history = history_of(feed, qps[i]);

		if (!history)
			break;
		describe_qp(first + 1 + i, qps[i], history, seconds);
		add_to_process(first, first + 1 + i);
		feed->out_of_memory |= !!histogram_merge(&latency, &history->latency);
		histogram_clear(&history->latency);
		history->sends = qps[i]->sends;
		history->recvs = qps[i]->recvs;
	}
	set_latency(first, &latency);
	histogram_clear(&latency);
	feed->rows.count += 1 + first->qp_count;
}

static int by_process(const void *a, const void *b)
{
	uint32_t left = (*(const struct model_qp *const *)a)->process->index;
	uint32_t right = (*(const struct model_qp *const *)b)->process->index;

	return (left > right) - (left < right);
}

/* A process that was stopped before we began is known only by what the recorder says of it. */
static void add_stopped_rows(struct feed *feed)
{
	map_for_each(&feed->waits, entry) {
		const struct process_wait *wait = entry->value;
		struct model_process process = { .pid = wait->pid, .index = UINT32_MAX };
		struct row *row = &feed->rows.items[feed->rows.count];

		if (!wait->stopped || wait->has_row)
			continue;
		process.host = &(struct model_host){ .name = wait->host };
		text_copy(process.comm, sizeof(process.comm), wait->name);
		describe_process(row, &process);
		waits_describe(wait, 0, row->note);
		feed->rows.count++;
		feed->processes++;
	}
}

static void make_rows(struct feed *feed, double seconds)
{
	size_t process_count, qp_count, next = 0;
	const struct model_process *const *processes = model_processes(feed->model, &process_count);
	const struct model_qp *const *unsorted = model_qps(feed->model, &qp_count);
	const struct model_qp **qps = calloc(qp_count + 1, sizeof(*qps));

	free(feed->rows.items);
	feed->nameless = 0;
	feed->rows = (rows_t){ calloc(process_count + qp_count + feed->waits.count + 1,
				      sizeof(struct row)) };
	feed->out_of_memory |= !qps || !feed->rows.items;
	for (size_t i = 0; !feed->out_of_memory && i < qp_count; i++)
		qps[i] = unsorted[i];
	if (!feed->out_of_memory)
		qsort(qps, qp_count, sizeof(*qps), by_process);
	for (size_t i = 0; !feed->out_of_memory && i < process_count; i++) {
		size_t first = next;

		while (next < qp_count && qps[next]->process == processes[i])
			next++;
		sample_process(feed, processes[i], qps + first, next - first, seconds);
	}
	feed->processes = process_count;
	if (!feed->out_of_memory)
		add_stopped_rows(feed);
	free(qps);
}

static void forget_ended(struct feed *feed, int64_t time)
{
	struct map kept = {};
	size_t count;
	const struct model_qp *const *qps;

	model_prune(feed->model, time);
	qps = model_qps(feed->model, &count);
	for (size_t i = 0; i < count; i++) {
		struct map_key key = MAP_KEY(0, qps[i]->index);
		struct qp_history *history = map_remove(&feed->histories, key);

		if (history && !map_put(&kept, key, history)) {
			free_history(history);
			feed->out_of_memory = true;
		}
	}
	map_clear(&feed->histories, free_history);
	feed->histories = kept;
}

int feed_poll(struct feed *feed, struct error *error)
{
	const struct reader_visitor visitor = { model_add_event, model_add_gap,
						.data = feed->model };
	int result = reader_poll(feed->reader, &visitor, error);
	int64_t now = reader_time(feed->reader);

	if (!feed->sampled)
		feed->sampled = reader_totals(feed->reader)->first_time;
	if (result >= 0 && feed->sampled && now - feed->sampled >= (result ? 1 : feed->interval)) {
		feed->out_of_memory |= !model_describe_hosts(feed->model, feed->reader);
		make_rows(feed, (double)(now - feed->sampled) / NS_PER_S);
		forget_ended(feed, now - LINGER_NS);
		feed->sampled = now;
	}
	return feed->out_of_memory ? error_set(error, "out of memory") : result;
}
