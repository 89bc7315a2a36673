// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Starts and stops recordings of itself at awkward moments, over the mock mlx5.
 *
 *	arming SCENARIO
 *
 * The session is called "session", and arming.sh checks what it holds.
 */
#include <string.h>
#include <unistd.h>

#include "tests/hook/steps.h"
#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"

static struct rig rig;
static struct pair pair;

static struct ibv_qp_ex *sender(void)
{
	return ibv_qp_to_qp_ex(pair.from);
}

/* The pointers that a recording wraps in this program. */
static size_t list_slots(void **slots)
{
	struct ibv_context_ops *ops = &rig.context->ops;
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair.cq;
	struct ibv_qp_ex *qp = sender();
	void *all[] = {
		&ops->post_send,     &ops->post_recv,	   &ops->post_srq_recv,	    &ops->poll_cq,
		&ops->req_notify_cq, &cq->start_poll,	   &cq->next_poll,	    &qp->wr_send,
		&qp->wr_set_sge,     &qp->wr_set_sge_list, &qp->wr_set_inline_data, &qp->wr_abort,
		&qp->wr_complete
	};

	memcpy(slots, all, sizeof(all));
	return ARRAY_SIZE(all);
}

static double wait_all(bool armed)
{
	void *slots[32];
	double seconds = 0;

	for (size_t i = list_slots(slots); i--;)
		seconds += wait_armed(slots[i], armed);
	return seconds;
}

static void start(void)
{
	shell("lttng -q start session");
	printf("armed %.3f\n", wait_all(true));
}

static void stop(void)
{
	shell("lttng -q stop --no-wait session");
	printf("disarmed %.3f\n", wait_all(false));
}

static void send_messages(int count)
{
	while (count--)
		pair_message(&pair);
}

struct pointers {
	struct ibv_context_ops ops;
	struct ibv_cq_ex cq;
	struct ibv_qp_ex qp;
};

static struct pointers own_pointers(void)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair.cq;
	void *slots[32];

	for (size_t i = list_slots(slots); i--;)
		MUST(is_providers(*(void **)slots[i]));
	MUST(is_providers(sender()->wr_start) && is_providers(cq->end_poll) &&
	     is_providers(cq->read_opcode));
	return (struct pointers){ rig.context->ops, *cq, *sender() };
}

#define SAME_FROM(a, b, part, first) \
	!memcmp(&(a).part.first, &(b).part.first, (char *)(&(a).part + 1) - (char *)&(a).part.first)

/* The wrappers are there only during a recording. Of 12 messages, 4 are recorded. */
static void idle(void)
{
	struct pointers before = own_pointers(), after;

	for (int round = 0; round < 2; round++) {
		send_messages(3);
		start();
		send_messages(2);
		stop();
		send_messages(1);
		after = own_pointers();
		MUST(!memcmp(&before.ops, &after.ops, sizeof(before.ops)));
		MUST(SAME_FROM(before, after, cq, start_poll));
		MUST(SAME_FROM(before, after, qp, wr_atomic_cmp_swp));
	}
}

static void reset(void)
{
	rig_step(&rig, pair.from, IBV_QPS_RESET, 0);
}

static void reconnect(void)
{
	rig_connect(&rig, pair.from, pair.to->qp_num);
}

static void post_in_reset(void)
{
	ibv_wr_start(sender());
	ibv_wr_send(sender());
	ibv_wr_set_sge(sender(), 0, 0, 1);
	MUST(ibv_wr_complete(sender()) == EINVAL);
}

/* libmlx5 changes wr_complete with the QP's state, and neither side may undo the other's change. */
static void across_rts(void)
{
	void *working = sender()->wr_complete, *failing;

	reset();
	failing = sender()->wr_complete;
	MUST(failing != working);
	start();
	post_in_reset();
	reconnect();
	send_messages(2);
	stop();
	MUST(sender()->wr_complete == working);
	send_messages(1);

	start();
	reset();
	post_in_reset();
	stop();
	MUST(sender()->wr_complete == failing);
	reconnect();
	send_messages(1);
}

static void build(uint64_t wr_id)
{
	sender()->wr_id = wr_id;
	sender()->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(sender());
}

static void set_data(uint32_t length)
{
	ibv_wr_set_sge(sender(), rig.mr->lkey, (uintptr_t)rig.buffer, length);
}

/* Each request's length is its wr_id. */
static void build_whole(uint64_t wr_id)
{
	build(wr_id);
	set_data(wr_id);
}

static void ring_and_poll(uint64_t first, uint64_t last)
{
	MUST(!ibv_wr_complete(sender()));
	for (uint64_t wr_id = first; wr_id <= last; wr_id++)
		MUST(pair_poll(&pair).wr_id == wr_id);
}

static void mid_batch(void)
{
	ibv_wr_start(sender());
	build_whole(1);
	build(2);
	start();
	set_data(2);
	build_whole(3);
	ring_and_poll(1, 3);

	ibv_wr_start(sender());
	build_whole(4);
	build(5);
	stop();
	set_data(5);
	ring_and_poll(4, 5);

	/* Nothing of the batch that was cut off may turn up in a later one. */
	ibv_wr_start(sender());
	build(6);
	start();
	set_data(6);
	build_whole(7);
	ring_and_poll(6, 7);
}

static void mid_poll(void)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair.cq;

	ibv_wr_start(sender());
	for (int wr_id = 1; wr_id <= 4; wr_id++)
		build_whole(wr_id);
	MUST(!ibv_wr_complete(sender()) && mock_run(pair.from) == 4);
	MUST(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}) && cq->wr_id == 1);
	start();
	MUST(!ibv_next_poll(cq) && cq->wr_id == 2);
	MUST(!ibv_next_poll(cq) && cq->wr_id == 3);
	stop();
	MUST(!ibv_next_poll(cq) && cq->wr_id == 4);
	ibv_end_poll(cq);
	send_messages(1);
}

/* The session is running already, with no event of ours. */
static void changed(void)
{
	own_pointers();
	shell("lttng -q enable-event -u -s session -c channel 'ibv_*'");
	printf("armed %.3f\n", wait_all(true));
	shell("wait_for snapshot_has session :state_end:");
	send_messages(2);
	shell("lttng -q disable-event -u -s session -c channel 'ibv_*'");
	printf("disarmed %.3f\n", wait_all(false));
	send_messages(3);
	shell("snapshot_has session .");
}

static void dump_first(void)
{
	send_messages(3);
	start();
	shell("wait_for snapshot_has session :state_end:");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "idle", idle },	    { "across-rts", across_rts },
		{ "mid-batch", mid_batch }, { "mid-poll", mid_poll },
		{ "changed", changed },	    { "dump-first", dump_first },
	};

	MUST(argc == 2);
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		rig_open(&rig, NULL);
		pair_open(&pair, &rig, &(struct pair_style){ true, true, 64, mock_run });
		scenarios[i].run();
		pair_close(&pair);
		rig_close(&rig);
		return 0;
	}
	return 2;
}
