// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * profile-survivor COUNT [wr]: sends messages over the mock adapter, tries again whatever fails,
 * and prints each failure as "MESSAGE CALL CAUSE". With "wr" it uses the extended calls.
 */
#include <errno.h>
#include <string.h>

#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"

static struct rig rig;
static struct pair pair;
static int message;

static bool failed(const char *call, int cause)
{
	if (cause)
		printf("%d %s %d\n", message, call, cause);
	return cause;
}

static bool try_receive(struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .wr_id = 2 * message + 1, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (!failed("post_recv", ibv_post_recv(pair.to, &wr, &bad)))
		return true;
	MUST(bad == &wr);
	return false;
}

static bool try_send(struct ibv_sge sge)
{
	struct ibv_send_wr *bad, wr = { .wr_id = 2 * message,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_SEND,
					.send_flags = IBV_SEND_SIGNALED };

	if (!failed("post_send", ibv_post_send(pair.from, &wr, &bad)))
		return true;
	MUST(bad == &wr);
	return false;
}

static bool try_batch(struct ibv_sge sge)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair.from);

	ibv_wr_start(qp);
	qp->wr_id = 2 * message;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
	return !failed("wr_complete", ibv_wr_complete(qp));
}

static bool try_poll(struct ibv_wc *wc)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair.cq;

	if (!pair.style.extended_poll)
		return !failed("poll_cq", ibv_poll_cq(pair.cq, 1, wc) - 1);
	if (failed("start_poll", ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})))
		return false;
	*wc = (struct ibv_wc){ .wr_id = cq->wr_id, .status = cq->status };
	ibv_end_poll(cq);
	return true;
}

static void exchange(void)
{
	struct ibv_sge sge = rig_sge(&rig, 0, 64);
	struct ibv_wc wc;

	while (!try_receive(sge))
		;
	while (!(pair.style.wr_api ? try_batch : try_send)(sge))
		;
	/* A send that was said to have failed must not have reached the adapter. */
	MUST(mock_run(pair.from) == 1);
	for (int i = 0; i < 2; i++) {
		while (!try_poll(&wc))
			;
		MUST(wc.wr_id / 2 == (uint64_t)message);
		failed("completion", wc.status);
	}
}

/* One call of each way to fail: NULL from an op, -1 and NULL from libibverbs itself. */
static void control_calls(void)
{
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	union ibv_gid gid;

	while (!(pd = ibv_alloc_pd(rig.context)))
		failed("alloc_pd", errno);
	while (failed("dealloc_pd", ibv_dealloc_pd(pd)))
		;
	while (ibv_query_gid(rig.context, 1, 0, &gid) == -1)
		failed("query_gid", errno);
	while (!(channel = ibv_create_comp_channel(rig.context)))
		failed("create_comp_channel", errno);
	while (failed("destroy_comp_channel", ibv_destroy_comp_channel(channel)))
		;
}

int main(int argc, char **argv)
{
	const struct pair_style style = { argc > 2, argc > 2, 64, mock_run };

	MUST(argc > 1);
	srand(1);
	rig_open(&rig, NULL);
	pair_open(&pair, &rig, &style);
	control_calls();
	for (message = 1; message <= atoi(argv[1]); message++)
		exchange();
	printf("done %d\n", rand());
	return 0;
}
