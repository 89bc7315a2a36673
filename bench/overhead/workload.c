// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Posts and polls through the stock libmlx5 over the mock kernel. Each line of input is
 *
 *	ROUNDS THREADS EXTENDED POLL_SIZE PHASE [TOGETHER]
 *
 * A round is BATCH receives and BATCH sends, each posted by a call of its own, their completions,
 * and BATCH empty polls if that is the PHASE. The answer is a thread's CPU time for each request or
 * completion. Under callgrind, only the PHASE is counted. With EXTENDED, one ibv_wr_complete()
 *posts TOGETHER sends, which is a power of two.
 */
#include <pthread.h>

#include "bench/overhead/measure.h"
#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"

#define BATCH 16
#define MAX_THREADS 2

enum phase {
	PHASE_NONE,
	PHASE_RECV,
	PHASE_SEND,
	PHASE_POLL,
	PHASE_EMPTY
};

static long rounds, extended, poll_size, counted, together;

struct worker {
	_Alignas(128) struct pair pairs[2]; /* by `extended` */
	double ns;
};

static void toggle(enum phase phase)
{
	if (phase == counted)
		CALLGRIND_TOGGLE_COLLECT;
}

static void post_receives(struct pair *pair)
{
	struct ibv_sge sge = rig_sge(pair->rig, 0, 64);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	for (wr.wr_id = 0; wr.wr_id < BATCH; wr.wr_id++)
		MUST(!ibv_post_recv(pair->to, &wr, &bad));
}

static void post_sends(struct pair *pair)
{
	struct ibv_qp_ex *qp = extended ? ibv_qp_to_qp_ex(pair->from) : NULL;
	struct ibv_sge sge = rig_sge(pair->rig, 0, 64);
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	for (wr.wr_id = 0; wr.wr_id < BATCH; wr.wr_id++) {
		if (!qp) {
			MUST(!ibv_post_send(pair->from, &wr, &bad));
			continue;
		}
		if (!(wr.wr_id & (together - 1)))
			ibv_wr_start(qp);
		qp->wr_id = wr.wr_id;
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
		if (!((wr.wr_id + 1) & (together - 1)))
			MUST(!ibv_wr_complete(qp));
	}
}

static long poll_once(struct pair *pair)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair->cq;
	struct ibv_wc wc[2 * BATCH];
	long count = 1;

	if (!extended)
		return ibv_poll_cq(pair->cq, (int)poll_size, wc);
	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
		return 0;
	while (count < poll_size && !ibv_next_poll(cq))
		count++;
	ibv_end_poll(cq);
	return count;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pair *pair = &worker->pairs[extended];
	double start = thread_ns();

	for (long round = 0; round < rounds; round++) {
		toggle(PHASE_RECV);
		post_receives(pair);
		toggle(PHASE_RECV);
		toggle(PHASE_SEND);
		post_sends(pair);
		toggle(PHASE_SEND);
		MUST(mock_run(pair->from) == BATCH);
		toggle(PHASE_POLL);
		for (long done = 0; done < 2 * BATCH; done += poll_size)
			MUST(poll_once(pair) == poll_size);
		toggle(PHASE_POLL);
		toggle(PHASE_EMPTY);
		for (int i = 0; counted == PHASE_EMPTY && i < BATCH; i++)
			MUST(!poll_once(pair));
		toggle(PHASE_EMPTY);
	}
	worker->ns = (thread_ns() - start) / (double)(rounds * 4 * BATCH);
	return NULL;
}

static double run(struct worker *workers, char *line)
{
	pthread_t second;
	long threads;

	rounds = strtol(line, &line, 10);
	threads = strtol(line, &line, 10);
	extended = strtol(line, &line, 10) != 0;
	poll_size = strtol(line, &line, 10);
	counted = strtol(line, &line, 10);
	together = strtol(line, &line, 10) ?: 1;
	MUST(threads == 1 || !pthread_create(&second, NULL, work, &workers[1]));
	work(&workers[0]);
	MUST(threads == 1 || !pthread_join(second, NULL));
	CALLGRIND_DUMP_STATS;
	return threads == 1 ? workers[0].ns : (workers[0].ns + workers[1].ns) / 2;
}

int main(void)
{
	static struct worker workers[MAX_THREADS];
	char line[128];
	struct rig rigs[MAX_THREADS];

	/* A context each, since two QPs of one would share the provider's doorbell register. */
	for (int i = 0; i < MAX_THREADS; i++) {
		rig_open(&rigs[i], NULL);
		for (int style = 0; style < 2; style++)
			pair_open(&workers[i].pairs[style], &rigs[i],
				  &(struct pair_style){ style, style, 64, mock_run });
	}
	answer(0);
	while (fgets(line, sizeof(line), stdin))
		answer(run(workers, line));
	return 0;
}
