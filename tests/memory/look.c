// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * look PID [LOOKS]: prints what inspect/look.h finds in a process, one object to a line. With
 * LOOKS, it searches the process anew that many times, and prints every look. With 0 it searches
 * once, and looks again for each line of its input.
 */
#include "inspect/look.h"

#include <inttypes.h>
#include <stdio.h>

#include <infiniband/verbs.h>

static void print_count(const char *name, uint64_t count)
{
	if (count == LOOK_UNKNOWN)
		printf(" %s=?", name);
	else
		printf(" %s=%" PRIu64, name, count);
}

static void print_send(const char *what, const struct ev_post_send *send)
{
	printf("%s qp=%u wr_id=%#" PRIx64 " %s length=%u flags=%#x rkey=%#x\n", what, send->qp_num,
	       send->wr_id, ev_label(EV_FIELD_WR_OPCODE, send->opcode) ?: "other", send->length,
	       send->send_flags, send->rkey);
}

static void print_recvs(const struct look_queue *queue, const struct ev_post_recv *recvs)
{
	print_count("recvs", queue->outstanding);
	putchar('\n');
	for (int i = 0; i < queue->listed; i++)
		printf("recv qp=%u wr_id=%#" PRIx64 " length=%u\n", recvs[i].qp_num, recvs[i].wr_id,
		       recvs[i].length);
}

static void print_qp(const struct look_qp *qp)
{
	const struct ev_qp_attr *attr = &qp->state.attr;

	printf("qp %u%s", qp->state.qp.qp_num, qp->direct ? " direct" : "");
	print_count("sends", qp->sq.outstanding);
	print_count("signaled", qp->sq.signaled);
	print_recvs(&qp->rq, qp->recvs);
	if (attr->attr_mask)
		printf("attr qp=%u %s peer=%u rnr_retry=%u\n", qp->state.qp.qp_num,
		       attr->attr_mask & IBV_QP_STATE ?
			       ev_label(EV_FIELD_QP_STATE, attr->qp_state) :
			       "?",
		       attr->dest_qp_num, attr->rnr_retry);
	for (int i = 0; i < qp->sq.listed; i++)
		print_send("send", &qp->sends[i]);
}

static void print_cq(const struct look_cq *cq)
{
	printf("cq");
	print_count("unpolled", cq->unpolled);
	print_count("errors", cq->unpolled_errors);
	putchar('\n');
	for (const struct look_error *error = cq->errors; error < cq->errors + cq->listed;
	     error++) {
		printf("error qp=%u %s", error->completion.qp_num,
		       ev_label(EV_FIELD_WC_STATUS, error->completion.status));
		if (error->has_wr_id)
			printf(" wr_id=%#" PRIx64, error->completion.wr_id);
		putchar('\n');
		if (error->has_request)
			print_send("failed", &error->request);
	}
}

static void print_look(const struct look *look)
{
	printf("look%s%s\n", look->partial ? " partial" : "", look->has_tracer ? " tracer" : "");
	array_for_each(&look->devices, device)
		printf("device %s\n", device->name);
	array_for_each(&look->qps, qp)
		print_qp(qp);
	array_for_each(&look->srqs, srq) {
		printf("srq");
		print_recvs(&srq->rq, srq->recvs);
	}
	array_for_each(&look->cqs, cq)
		print_cq(cq);
	array_for_each(&look->mrs, mr)
		printf("mr length=%" PRIu64 "\n", mr->state.length);
}

static int look_once(struct target *target, struct error *error)
{
	struct look look;

	if (target_look(target, &look, error))
		return -1;
	print_look(&look);
	puts("end");
	fflush(stdout);
	look_free(&look);
	return 0;
}

static int search_and_look(pid_t pid, bool on_request, struct error *error)
{
	struct target *target = target_open(pid, error);
	int ret = target ? look_once(target, error) : -1;

	while (!ret && on_request && getchar() == '\n')
		ret = look_once(target, error);
	target_close(target);
	return ret;
}

int main(int argc, char **argv)
{
	long looks = argc > 2 ? strtol(argv[2], NULL, 0) : 1;
	struct error error;

	if (argc < 2)
		return 2;
	for (long i = 0; i < (looks ?: 1); i++) {
		if (search_and_look((pid_t)strtol(argv[1], NULL, 0), !looks, &error)) {
			fprintf(stderr, "%s\n", error.text);
			return 1;
		}
	}
	return 0;
}
