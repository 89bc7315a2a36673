// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * varied SEED ROUNDS LINKS: posts and polls on the mock kernel, the same for the same arguments.
 * Chains, opcodes, SGEs and the sizes of polls are drawn at random, and each field of a request now
 * keeps its stride and now jumps. The mock moves no payload, so the addresses are made up.
 *
 * Twice, the SGE of a post is on a protected page, and the handler of the fault sleeps. So the
 * tracer is caught in the middle of a record for long enough that its monitor sends the records
 * before it.
 */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "tests/mock/adapter.h"
#include "tests/mock/rig.h"
#include "util/macros.h"

#define LONGEST_CHAIN 4
#define SGES 2
#define PAGE 4096

static struct link {
	struct ibv_qp *from, *to;
	struct ibv_sge sge;
	uint64_t wr_id, remote_addr;
	uint32_t rkey;
} * links;

static unsigned short seed[3];
static struct rig rig;
static struct ibv_cq *cqs[2];
static struct ibv_srq *srqs[2];
static struct ibv_ah *ahs[2];
static struct ibv_sge (*sges)[SGES]; /* for each request of a chain, on a page of their own */

static uint32_t draw(uint32_t limit)
{
	return nrand48(seed) % limit;
}

static uint64_t vary(uint64_t value, uint64_t stride)
{
	uint64_t jump = (uint64_t)jrand48(seed);

	return value + (draw(8) ? stride : jump << draw(40));
}

static void open_link(struct link *link, unsigned int number)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UD, IBV_QPT_RC, IBV_QPT_UC,
						  IBV_QPT_RC };
	struct ibv_qp_init_attr_ex attr =
		rig_qp_attr(&rig, types[number % ARRAY_SIZE(types)], cqs[number % 2], 16, 0);

	MUST(link->from = ibv_create_qp_ex(rig.context, &attr));
	attr.srq = number % ARRAY_SIZE(types) == 2 ? srqs[number % 2] : NULL;
	MUST(link->to = ibv_create_qp_ex(rig.context, &attr));
	rig_connect(&rig, link->from, link->to->qp_num);
	rig_connect(&rig, link->to, link->from->qp_num);
}

/* Returns how many it has filled in. */
static int fill_sges(struct link *link, struct ibv_sge *list, uint32_t least_length)
{
	int count = draw(3) ? 1 : (int)draw(SGES + 1);

	for (int i = 0; i < count; i++) {
		link->sge.addr = vary(link->sge.addr, 4096);
		link->sge.length = draw(4) ? link->sge.length : draw(500);
		link->sge.lkey = vary(link->sge.lkey, 0);
		list[i] = link->sge;
		list[i].length += least_length;
	}
	return count;
}

static void post_receives(struct link *link, int count)
{
	struct ibv_recv_wr list[LONGEST_CHAIN], *bad;

	for (int i = 0; i < count; i++) {
		link->wr_id = vary(link->wr_id, 1);
		list[i] = (struct ibv_recv_wr){ link->wr_id, i + 1 < count ? &list[i + 1] : NULL,
						sges[i], fill_sges(link, sges[i], 2000) };
	}
	MUST(!(link->to->srq ? ibv_post_srq_recv(link->to->srq, list, &bad) :
			       ibv_post_recv(link->to, list, &bad)));
}

static void fill_send(struct link *link, struct ibv_send_wr *wr)
{
	enum ibv_qp_type type = link->from->qp_type;

	wr->wr_id = link->wr_id = vary(link->wr_id, 1);
	wr->num_sge = fill_sges(link, wr->sg_list, 1);
	wr->send_flags = draw(4) ? IBV_SEND_SIGNALED : IBV_SEND_SIGNALED | IBV_SEND_SOLICITED;
	if (wr->next && draw(2))
		wr->send_flags = 0;
	if (type == IBV_QPT_UD) {
		wr->opcode = IBV_WR_SEND + draw(2);
		wr->wr.ud.ah = ahs[draw(2)];
		wr->wr.ud.remote_qpn = link->to->qp_num + (draw(4) ? 0 : 100000);
		wr->wr.ud.remote_qkey = RIG_QKEY + !draw(4);
		return;
	}
	/* A send has no use for these two, and its event must not show them. */
	wr->opcode = draw(type == IBV_QPT_RC ? IBV_WR_RDMA_READ + 1 : IBV_WR_RDMA_READ);
	wr->wr.rdma.remote_addr = link->remote_addr = vary(link->remote_addr, 512);
	wr->wr.rdma.rkey = link->rkey = vary(link->rkey, 0);
}

static bool takes_a_receive(const struct link *link, const struct ibv_send_wr *wr)
{
	if (link->from->qp_type == IBV_QPT_UD)
		return wr->wr.ud.remote_qpn == link->to->qp_num;
	return wr->opcode != IBV_WR_RDMA_WRITE && wr->opcode != IBV_WR_RDMA_READ;
}

static void on_fault(int signal)
{
	poll(NULL, 0, 20);
	/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
	mprotect(sges, PAGE, PROT_READ | PROT_WRITE);
}

static void run_round(struct link *link, bool faults)
{
	struct ibv_send_wr list[LONGEST_CHAIN], *bad;
	int count = draw(2) ? 1 : 1 + (int)draw(LONGEST_CHAIN), receives = 0;
	struct ibv_wc wc[2 * LONGEST_CHAIN];

	for (int i = 0; i < count; i++) {
		list[i] = (struct ibv_send_wr){ .next = i + 1 < count ? &list[i + 1] : NULL,
						.sg_list = sges[LONGEST_CHAIN + i] };
		fill_send(link, &list[i]);
		receives += takes_a_receive(link, &list[i]);
	}
	if (receives)
		post_receives(link, receives);
	MUST(!faults || !mprotect(sges, PAGE, PROT_NONE));
	MUST(!ibv_post_send(link->from, list, &bad));
	MUST(!draw(50) ? !ibv_req_notify_cq(link->from->send_cq, (int)draw(2)) : true);
	mock_run(link->from);
	while ((count = ibv_poll_cq(link->from->send_cq, draw(2) ? 1 : ARRAY_SIZE(wc), wc)))
		MUST(count > 0 && !wc->status);
}

/* The last of a chain has too many SGEs. */
static void be_refused(struct link *link)
{
	struct ibv_sge many[64] = {};
	struct ibv_recv_wr *bad,
		list[] = { { 1, &list[1], many, 1 }, { 2, NULL, many, ARRAY_SIZE(many) } };

	MUST(!ibv_post_recv(link->from, &(struct ibv_recv_wr){ 0, NULL, many, 1 }, &bad));
	MUST(ibv_post_recv(link->from, list, &bad) && bad == &list[1]);
	while (!ibv_post_recv(link->from, &(struct ibv_recv_wr){ 3, NULL, many, 1 }, &bad))
		;
	while (!ibv_post_send(link->from, &(struct ibv_send_wr){ 4, NULL, many, 1 },
			      &(struct ibv_send_wr *){ NULL }))
		;
}

int main(int argc, char **argv)
{
	unsigned int rounds, count;

	MUST(argc == 4);
	seed[1] = atoi(argv[1]);
	rounds = atoi(argv[2]);
	count = atoi(argv[3]);
	sges = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(sges != MAP_FAILED && signal(SIGSEGV, on_fault) != SIG_ERR);
	MUST(links = calloc(count, sizeof(*links)));
	rig_open(&rig, NULL);
	for (int i = 0; i < 2; i++) {
		cqs[i] = rig_cq(&rig, 64, -1);
		MUST(ahs[i] = ibv_create_ah(rig.pd, &rig.self));
		MUST(srqs[i] = ibv_create_srq(rig.pd,
					      &(struct ibv_srq_init_attr){ .attr = { 64, SGES } }));
	}
	for (unsigned int i = 0; i < count; i++)
		open_link(&links[i], i);
	/* First a few links, and then all, which may be more than a batch has slots for. */
	for (unsigned int round = 1; round <= rounds; round++)
		run_round(&links[draw(round < rounds / 2 && count > 8 ? 8 : count)],
			  round == rounds / 4 || round == rounds / 3);
	be_refused(links);
	return 0;
}
