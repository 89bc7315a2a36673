// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* An inspection on one screen: findings, then the processes and QPs that are most worth a look. */
#include <inttypes.h>

#include "render/inspection/inspection.h"
#include "render/report/text.h"
#include "render/timestamp.h"
#include "util/columns.h"
#include "util/text.h"

#define WHOLE_FINDINGS 3
#define SHOWN_FINDINGS 6
#define SHOWN_PROCESSES 8
#define SHOWN_QPS 10
#define SHOWN_THREADS 4
/* How much an object is worth a look, from 0. */
#define INTERESTS 4

struct inspection_text {
	const struct model *model;
	const struct findings *findings;
	FILE *out;
	bool colour;
};

static void write_rest(const struct inspection_text *t, size_t count, size_t shown,
		       const char *things)
{
	if (count > shown)
		fprintf(t->out, "... and %zu more %s (--json lists all)\n", count - shown, things);
}

static void write_heading(const struct inspection_text *t)
{
	const struct model *model = t->model;
	uint64_t span = UINT64_MAX, first = UINT64_MAX, last = 0;
	struct timestamp time;

	array_for_each(&model->processes, process) {
		span = MIN(span, process_seen(*process)->span_ns);
		first = MIN(first, process_seen(*process)->time_ns);
		last = MAX(last, process_seen(*process)->time_ns);
	}
	time = timestamp_of((int64_t)first);
	fprintf(t->out, "%zu process%s with %s on ", model->processes.count,
		model->processes.count == 1 ? "" : "es", phrase_count(model->qps.count, "QP").text);
	if (model->hosts.count == 1)
		text_write(t->out, model->hosts.items[0]->pub.name, TEXT_TERMINAL);
	else
		fprintf(t->out, "%zu hosts", model->hosts.count);
	fprintf(t->out, ", at %.10s %.8s UTC: two looks, %s apart\n", time.text, time.text + 11,
		format_ns(span).text);
	if (last - first > 10 * NS_PER_S)
		fprintf(t->out,
			"They were inspected up to %s apart; findings hold if nothing moved meanwhile.\n",
			format_ns(last - first).text);
}

static void write_limits(const struct inspection_text *t)
{
	for (uint32_t limit = 1; limit_text(limit); limit <<= 1) {
		uint32_t count = 0, pid = 0;

		array_for_each(&t->model->processes, process)
			if (process_seen(*process)->limits & limit && !count++)
				pid = (*process)->pub.pid;
		if (count)
			fprintf(t->out, "In pid %u%s: %s.\n", pid,
				count > 1 ? phrase(" and %u more", count - 1).text : "",
				limit_text(limit));
	}
}

static void write_findings(const struct inspection_text *t)
{
	if (!t->findings->count)
		fputs("\nNo findings.\n", t->out);
	for (size_t i = 0; i < MIN(t->findings->count, SHOWN_FINDINGS); i++) {
		fputs(i <= WHOLE_FINDINGS ? "\n" : "", t->out);
		text_write_finding(t->out, t->findings->items[i], i < WHOLE_FINDINGS, t->colour);
	}
	write_rest(t, t->findings->count, SHOWN_FINDINGS, "findings");
}

static void add_count(struct columns *table, uint64_t count)
{
	if (count == EV_UNKNOWN)
		columns_add(table, "-");
	else
		columns_add(table, "%" PRIu64, count);
}

static void add_owner(const struct inspection_text *t, struct columns *table,
		      const struct model_process *process)
{
	columns_add(table, "%s", t->model->hosts.count > 1 ? process->host_name : "");
	columns_add(table, "%u", process->pid);
	columns_add(table, "%s", process->rank < 0 ? "" : phrase("%d", process->rank).text);
}

static int process_interest(const struct inspection_text *t, const struct process *process)
{
	int interest = seen_activity(process_seen(process)) <= ACTIVITY_ASLEEP;

	for (size_t i = 0; i < MIN(t->findings->count, SHOWN_FINDINGS); i++) {
		if (t->findings->items[i]->culprit == &process->pub)
			return 3;
		if (t->findings->items[i]->process == &process->pub)
			interest = 2;
	}
	return interest;
}

static void add_process(const struct inspection_text *t, struct columns *table,
			const struct process *process)
{
	const struct seen_process *seen = process_seen(process);
	uint64_t unpolled = seen->limits & SEEN_NO_RIGHT ? EV_UNKNOWN : 0;
	bool blind = seen->limits & (SEEN_NO_RIGHT | SEEN_NO_QUEUES);

	array_for_each(&seen->cqs, cq)
		unpolled = MIN(unpolled + cq->unpolled, EV_UNKNOWN);
	add_owner(t, table, &process->pub);
	columns_add(table, "%s", seen->name);
	columns_add(table, "%zu", seen->qps.count);
	columns_add(table, "%zu", seen->cqs.count);
	columns_add(table, "%zu", seen->mrs.count);
	add_count(table, unpolled);
	columns_add(table, "%s",
		    seen->moved		      ? "moving" :
		    blind || !seen->qps.count ? "-" :
						"still");
	columns_add(table, "%s", phrase_activity(seen).text);
}

static int write_processes(const struct inspection_text *t)
{
	struct columns table = { .titles = { "<HOST", "PID", "RANK", "<NAME", "QPS", "CQS", "MRS",
					     "UNPOLLED", "<TRAFFIC", "<DOING" } };
	size_t shown = 0;
	int status;

	for (int interest = INTERESTS; interest--;)
		array_for_each(&t->model->processes, process)
			if (process_interest(t, *process) == interest && shown++ < SHOWN_PROCESSES)
				add_process(t, &table, *process);
	fputc('\n', t->out);
	status = columns_write(&table, t->out, t->colour);
	write_rest(t, shown, SHOWN_PROCESSES, "processes");
	return status;
}

/* Those of the only process, or of the one at fault. */
static void write_threads(const struct inspection_text *t)
{
	const struct model_process *culprit =
		t->findings->count ? t->findings->items[0]->culprit : NULL;
	const struct seen_process *seen;

	if (!culprit && t->model->processes.count > 1)
		return;
	seen = process_seen(t->model->processes.items[culprit ? culprit->index : 0]);
	fprintf(t->out, "\nThreads of pid %u:\n", seen->pid);
	for (size_t i = 0; i < MIN(seen->threads.count, SHOWN_THREADS); i++) {
		const struct ev_thread_state *thread = &seen->threads.items[i].now;

		text_write(t->out,
			   phrase("  %u %s: %s%s%s", thread->tid, thread->name, thread->state,
				  thread->waits_in[0] ? " in " : "", thread->waits_in)
				   .text,
			   TEXT_TERMINAL);
		fputc('\n', t->out);
	}
	write_rest(t, seen->threads.count, SHOWN_THREADS, "threads");
}

static int qp_interest(const struct inspection_text *t, const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);

	for (size_t i = 0; i < MIN(t->findings->count, SHOWN_FINDINGS); i++) {
		const struct finding *finding = t->findings->items[i];

		if (finding->qp ? finding->qp == &qp->pub || finding->qp->peer == &qp->pub :
				  finding->culprit == qp->pub.process)
			return 3;
	}
	if (qp->state == IBV_QPS_ERR || seen->error.status || seen_qp_is_stuck(seen))
		return 2;
	return seen->moved || (seen->sends && seen->sends != EV_UNKNOWN);
}

static struct phrase phrase_peer(const struct inspection_text *t, const struct qp *qp)
{
	const struct model_qp_attr *attr = &qp->pub.attr;

	if (qp->peer)
		return phrase("%s%spid %u QP %u",
			      t->model->hosts.count > 1 ? qp->peer->pub.process->host_name : "",
			      t->model->hosts.count > 1 ? " " : "", qp->peer->pub.process->pid,
			      qp->peer->pub.qp_num);
	if (qp_has(qp, IBV_QP_AV))
		return phrase("QP %u at %s", attr->dest_qp_num, phrase_av(&attr->av).text);
	return qp_has(qp, IBV_QP_DEST_QPN) ? phrase("QP %u", attr->dest_qp_num) : phrase("-");
}

static void add_qp(const struct inspection_text *t, struct columns *table, const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);
	const struct model_qp_attr *attr = &qp->pub.attr;
	uint8_t state = qp_likely_state(qp);

	add_owner(t, table, qp->pub.process);
	columns_add(table, "%s", qp->pub.device->name);
	columns_add(table, "%u", qp->pub.qp_num);
	columns_add(table, "%s", model_qp_type_name(&qp->pub) ?: "-");
	columns_add(table, "%s%s", state == IBV_QPS_UNKNOWN ? "-" : qp_state_text(state),
		    state == qp->state ? "" : "?");
	add_count(table, seen->sends);
	add_count(table, seen->recvs);
	add_count(table, seen->sq_psn);
	add_count(table, seen->rq_psn);
	columns_add(
		table, "%s",
		qp_has(qp, IBV_QP_TIMEOUT) ?
			phrase("%u/%u/%u", attr->timeout, attr->retry_cnt, attr->rnr_retry).text :
			"");
	columns_add(table, "%s", phrase_peer(t, qp).text);
}

static int write_qps(const struct inspection_text *t)
{
	struct columns table = { .titles = { "<HOST", "PID", "RANK", "<DEVICE", "QP", "<TYPE",
					     "<STATE", "SENDS", "RECVS", "SQ_PSN", "RQ_PSN",
					     "TMO/RETRY/RNR", "<PEER" } };
	size_t shown = 0;
	int status;

	if (!t->model->qps.count)
		return 0;
	for (int interest = INTERESTS; interest--;)
		array_for_each(&t->model->qps, qp)
			if (qp_interest(t, *qp) == interest && shown++ < SHOWN_QPS)
				add_qp(t, &table, *qp);
	fputc('\n', t->out);
	status = columns_write(&table, t->out, t->colour);
	write_rest(t, shown, SHOWN_QPS, "QPs");
	return status;
}

int inspection_write_text(const struct analysis *analysis, FILE *out, bool colour)
{
	const struct inspection_text t = { analysis->model, &analysis->findings, out, colour };

	if (!t.model->processes.count) {
		fputs("No process with a verbs device was found.\n", out);
		return 0;
	}
	write_heading(&t);
	write_limits(&t);
	write_findings(&t);
	if (write_processes(&t))
		return -1;
	write_threads(&t);
	return write_qps(&t);
}
