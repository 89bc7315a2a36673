// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The tables of the text report. What is not known is shown as "-". */
#include <inttypes.h>

#include "render/report/text.h"
#include "util/columns.h"
#include "util/units.h"

#define USUAL_QPS 8
#define IDLE_QPS "idle QPs (no traffic seen; --all shows them)\n"
#define TRAFFIC_TITLES \
	"SENDS", "BYTES", "RECVS", "BYTES", "ERRORS", "FLUSHED", "P50", "P99", "MAX", "DEPTH"

static void finish(struct text_writer *writer, struct columns *table)
{
	fputc('\n', writer->out);
	if (columns_write(table, writer->out, writer->options->colour))
		writer->out_of_memory = true;
}

static void add_count(struct columns *table, bool known, uint64_t count)
{
	if (known)
		columns_add(table, "%" PRIu64, count);
	else
		columns_add(table, "-");
}

/* An empty cell for 0, so that a column of zeros is left out. */
static void add_unless_zero(struct columns *table, uint64_t count)
{
	columns_add(table, "%.0" PRIu64, count);
}

static void add_bytes(struct columns *table, bool known, uint64_t bytes)
{
	columns_add(table, "%s", known ? format_bytes(bytes).text : "-");
}

static void add_spread(struct columns *table, const struct histogram *times)
{
	static const double percents[] = { 50, 99, 100 };

	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		columns_add(table, "%s",
			    times->count ?
				    format_ns(histogram_percentile(times, percents[i])).text :
				    "-");
}

static void add_traffic(struct columns *table, const struct traffic *traffic)
{
	const struct stats_queue *queues[] = { &traffic->sends, &traffic->recvs };

	for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
		const struct stats_queue *queue = queues[i];

		if (queue->sampled && (i ? queue->completions_known : queue->posts_known))
			columns_add(table, "%s%" PRIu64 "*", queue->estimated ? "~" : "",
				    i ? queue->delivered : queue->counts.posted);
		else if (!queue->sampled && !queue->completions_known && queue->posts_known)
			columns_add(table, "%" PRIu64 " posted", queue->counts.posted);
		else
			add_count(table, queue->completions_known, queue->delivered);
		add_bytes(table, queue->bytes_known, queue->delivered_bytes);
	}
	add_count(table, traffic->sends.errors_known, traffic_failures(traffic));
	add_unless_zero(table, traffic->sends.counts.flushed + traffic->recvs.counts.flushed);
	add_spread(table, traffic->latency);
	add_count(table, traffic->sends.bytes_known, traffic->sends.counts.max_depth);
}

/* Three cells: HOST, PID and RANK. */
static void add_process(const struct text_writer *writer, struct columns *table,
			const struct model_process *process)
{
	columns_add(table, "%s", writer->several_hosts ? process->host_name : "");
	add_count(table, true, process->pid);
	if (process->rank >= 0)
		add_count(table, true, process->rank);
	else
		add_unless_zero(table, 0);
}

static void add_peer(const struct text_writer *writer, struct columns *table,
		     const struct model_qp *qp)
{
	const struct model_qp *peer = qp->peer;
	bool hosts = writer->several_hosts;

	if (peer && peer->process->rank >= 0)
		columns_add(table, "rank %" PRId32 "/%" PRIu32, peer->process->rank, peer->qp_num);
	else if (peer)
		columns_add(table, "%s%s%" PRIu32 "/%" PRIu32 "%s%s",
			    hosts ? peer->process->host_name : "", hosts ? "/" : "",
			    peer->process->pid, peer->qp_num, qp->remote_address[0] ? "@" : "",
			    qp->remote_address);
	else
		columns_add(table, "%s", qp->remote_address[0] ? qp->remote_address : "-");
}

void text_write_qps(struct text_writer *writer)
{
	struct columns table = { .titles = { "<HOST", "PID", "RANK", "<DEVICE", "QP", "<TYPE",
					     "<PEER", TRAFFIC_TITLES } };
	size_t idle = writer->options->rows == SIZE_MAX ? 0 : writer->report->idle_count;
	size_t count = writer->stats->qps.count - idle, rows = text_rows(writer, count, USUAL_QPS);
	bool ranked = rows < count || writer->report->by_severity[SEVERITY_ERROR];

	if (!rows)
		return;
	for (size_t i = 0; i < (ranked ? rows : count + idle); i++) {
		const struct stats_qp *entry =
			ranked ? writer->report->ranked_qps[i] : writer->stats->qps.items[i];
		const char *type = model_qp_type_name(entry->qp);
		const struct traffic traffic = stats_qp_traffic(entry);

		if (idle && writer->report->idle[entry->qp->index])
			continue;
		add_process(writer, &table, entry->qp->process);
		columns_add(&table, "%s", entry->qp->device->name);
		add_count(&table, true, entry->qp->qp_num);
		columns_add(&table, "%s", type ? type : "-");
		add_peer(writer, &table, entry->qp);
		add_traffic(&table, &traffic);
	}
	finish(writer, &table);
	if (idle && rows < count)
		fprintf(writer->out, "... and %zu more in use, and %zu " IDLE_QPS, count - rows,
			idle);
	else if (idle)
		fprintf(writer->out, "... and %zu " IDLE_QPS, idle);
	else
		text_write_rest(writer, count - rows, "QP", "QPs");
}

void text_write_processes(struct text_writer *writer)
{
	struct columns table = { .titles = { "<HOST", "PID", "RANK", "<PROCESS", "QPS",
					     TRAFFIC_TITLES } };
	size_t count = writer->stats->processes.count, rows = text_rows(writer, count, 4);
	size_t qps = writer->stats->qps.count - writer->report->idle_count;

	/* Where every QP is listed, their sums add little. */
	if (!rows || (!writer->options->rows && qps && qps <= USUAL_QPS))
		return;
	for (size_t i = 0; i < rows; i++) {
		const struct stats_process *entry = rows < count ?
							    writer->report->ranked_processes[i] :
							    writer->stats->processes.items[i];

		add_process(writer, &table, entry->process);
		columns_add(&table, "%s", entry->process->comm);
		add_count(&table, true, entry->qps);
		add_traffic(&table, &entry->traffic);
	}
	finish(writer, &table);
	text_write_rest(writer, count - rows, "process", "processes");
}

static void add_longest_wait(struct columns *table, const struct wait_pair *pair)
{
	const struct model_process *peer = pair ? pair->peer->process : NULL;

	if (!peer)
		columns_add(table, "%s", pair ? "a peer that is not in the trace" : "-");
	else if (peer->rank >= 0)
		columns_add(table, "rank %" PRId32, peer->rank);
	else
		columns_add(table, "pid %" PRIu32, peer->pid);
}

void text_write_job(struct text_writer *writer)
{
	struct columns table = { .titles = { "<HOST", "PID", "RANK", "OWN TIME", "WAITING",
					     "NETWORK", "CAUSED", "<WAITED MOST FOR" } };
	const struct job_view *job = &writer->report->job;
	size_t rows = text_rows(writer, job->ranks.count, 3);

	/* The screen is kept for errors, and two processes are hardly a job. */
	if (!rows || (!writer->options->rows &&
		      (job->ranks.count < 3 || writer->report->by_severity[SEVERITY_ERROR])))
		return;
	for (size_t i = 0; i < rows; i++) {
		const struct rank_time *time = job->ranks.items[i].time;
		const int64_t parts[] = { time->own, time->waiting, time->transit, time->caused };

		add_process(writer, &table, time->process);
		for (size_t part = 0; part < ARRAY_SIZE(parts); part++)
			columns_add(&table, "%s", format_ns(parts[part]).text);
		add_longest_wait(&table, job->ranks.items[i].longest_wait);
	}
	finish(writer, &table);
	text_write_rest(writer, job->ranks.count - rows, "process", "processes");
}

void text_write_opcodes(struct text_writer *writer)
{
	struct columns table = { .titles = { "<OPCODE", "COMPLETED", "BYTES", "SMALLEST", "MEDIAN",
					     "LARGEST", "P50", "P99", "MAX" } };

	for (unsigned int slot = 0; slot < OPCODE_SLOTS; slot++) {
		const struct stats_opcode *opcode = &writer->stats->opcodes[slot];
		const struct histogram *sizes = &opcode->sizes;
		bool sized = sizes->count;

		if (!opcode_completed(opcode))
			continue;
		columns_add(&table, "%s", opcode_name(slot));
		add_count(&table, true, opcode_completed(opcode));
		add_bytes(&table, sized, sizes->sum);
		add_bytes(&table, sized, sizes->min);
		add_bytes(&table, sized, stats_size_percentile(sizes, 50));
		add_bytes(&table, sized, sizes->max);
		add_spread(&table, &opcode->latency);
	}
	if (table.cells.count)
		finish(writer, &table);
}

static void add_instant(const struct text_writer *writer, struct columns *table, int64_t time)
{
	columns_add(table, "%.6f s", (double)report_time(writer->report, time) / NS_PER_S);
}

void text_write_slowest(struct text_writer *writer)
{
	struct columns table = { .titles = { "SLOWEST", "POSTED AT", "<HOST", "PID", "RANK", "QP",
					     "<OPCODE", "SIZE", "<WR_ID" } };
	size_t rows = text_rows(writer, writer->stats->slow_count, 3);

	for (size_t i = 0; i < rows; i++) {
		const struct stats_slow *slow = &writer->stats->slowest[i];

		columns_add(&table, "%s", format_ns(slow->latency).text);
		add_instant(writer, &table, slow->request.posted);
		add_process(writer, &table, slow->qp->process);
		add_count(&table, true, slow->qp->qp_num);
		columns_add(&table, "%s", opcode_name(slow->opcode));
		add_bytes(&table, true, slow->request.length);
		columns_add(&table, "0x%" PRIx64, slow->request.wr_id);
	}
	if (rows)
		finish(writer, &table);
}

static void write_timed(struct text_writer *writer, const char *title,
			struct stats_timed *const *items, size_t rows)
{
	struct columns table = { .titles = { title, "COUNT", "FAILED", "TOTAL", "P50", "P99",
					     "MAX" } };

	for (size_t i = 0; i < rows; i++) {
		columns_add(&table, "%s", items[i]->name);
		add_count(&table, true, items[i]->durations.count);
		add_unless_zero(&table, items[i]->failed);
		columns_add(&table, "%s", format_ns(items[i]->durations.sum).text);
		add_spread(&table, &items[i]->durations);
	}
	if (rows)
		finish(writer, &table);
}

void text_write_timed(struct text_writer *writer)
{
	const struct stats *stats = writer->stats;
	size_t calls = text_rows(writer, stats->calls.count, 0);
	size_t stages = text_rows(writer, stats->stages.count, 4);

	write_timed(writer, "<CALL", stats->calls.items, calls);
	if (calls)
		text_write_rest(writer, stats->calls.count - calls, "call", "calls");
	write_timed(writer, "<STAGE", stats->stages.items, stages);
	text_write_rest(writer, stats->stages.count - stages, "stage", "stages");
}

static void add_port(struct columns *table, const char *name, uint64_t guid, unsigned int port)
{
	if (name[0])
		columns_add(table, "%s port %u", name, port);
	else if (guid)
		columns_add(table, "0x%016" PRIx64 " port %u", guid, port);
	else
		add_unless_zero(table, 0);
}

static void write_counters(struct text_writer *writer, const struct ports *ports)
{
	struct columns table = { .titles = { "<PORT", "<SEEN FROM", "<COUNTER", "INCREASE" } };
	size_t rows = text_rows(writer, ports->counters.count, 3);

	for (size_t i = 0; i < rows; i++) {
		const struct port_counter *counter = ports->counters.items[i];

		add_port(&table, counter->last.name, counter->last.guid, counter->last.port);
		columns_add(&table, "%s", writer->several_hosts ? counter->source->host : "");
		columns_add(&table, "%s", counter->last.counter);
		columns_add(&table, "%s%" PRIu64, counter->saturated ? "at least " : "",
			    counter->increase);
	}
	if (rows)
		finish(writer, &table);
	text_write_rest(writer, ports->counters.count - rows, "counter", "counters");
}

void text_write_ports(struct text_writer *writer)
{
	struct columns table = { .titles = { "<LINK", "SEEN AT", "<PORT", "<OTHER END", "<BEFORE",
					     "<AFTER" } };
	const struct ports *ports = &writer->stats->ports;
	size_t rows = text_rows(writer, ports->changes.count, 3);

	write_counters(writer, ports);
	for (size_t i = 0; i < rows; i++) {
		const struct ev_link_change *change = &ports->changes.items[i].change;
		const struct ev_cable *cable = &change->cable;

		columns_add(&table, "%s", change->kind);
		add_instant(writer, &table, ports->changes.items[i].time);
		add_port(&table, cable->name, cable->guid, cable->port);
		add_port(&table, cable->peer_name, cable->peer_guid, cable->peer_port);
		columns_add(&table, "%s", change->before);
		columns_add(&table, "%s", change->after);
	}
	if (rows)
		finish(writer, &table);
	text_write_rest(writer, ports->changes_seen - rows, "link change", "link changes");
}
