// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The connections of a rank of `job`, which carry data in one of two ways.
 *
 * Messages go as in MPI: they are sends, into receives that are posted ahead of need.
 *
 * Chunks go as in NCCL. A receiver posts a receive with no SGE and writes a ticket into its
 * sender's memory. The sender waits for the ticket, then writes the chunk with immediate data.
 */
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "job.h"

#define CHUNK 8192
#define MESSAGE 1024
#define RECEIVES 8 /* for each peer */
#define QUEUE_DEPTH 64
#define TICKETS_PER_SIGNAL 16

struct link {
	struct ibv_qp *qp;
	int peer;
	enum lane lane;
	uint64_t sent, signalled, acknowledged;
	uint64_t arrived, taken;
};

static struct memory {
	volatile uint64_t ticket;
	uint64_t own_ticket;
	char in[CHUNK], out[CHUNK];
} memory;

static struct link links[MAX_RANKS][LANES];
static struct ibv_comp_channel *channel;
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_mr *mr;
static bool armed;

#define for_each_link(link)                                                                 \
	for (struct link *link = links[0]; link < links[0] + (size_t)ranks * LANES; link++) \
		if (link->qp)

static struct link *to_next(void)
{
	return &links[(rank + 1) % ranks][LANE_CHUNKS_OUT];
}

static struct link *from_previous(void)
{
	return &links[(rank + ranks - 1) % ranks][LANE_CHUNKS_IN];
}

static void post_receive(const struct link *link)
{
	struct ibv_sge sge = { (uintptr_t)memory.in, MESSAGE, mr->lkey };
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = link->lane == LANE_MESSAGES };

	MUST(!(srq ? ibv_post_srq_recv(srq, &wr, &bad) : ibv_post_recv(link->qp, &wr, &bad)));
}

static void create_link(int peer, enum lane lane)
{
	struct ibv_qp_init_attr init = { .send_cq = cq,
					 .recv_cq = cq,
					 .srq = srq,
					 .qp_type = IBV_QPT_RC,
					 .cap = { QUEUE_DEPTH, QUEUE_DEPTH, 1, 1, 8 } };
	struct link *link = &links[peer][lane];

	*link = (struct link){ .qp = ibv_create_qp(mr->pd, &init), .peer = peer, .lane = lane };
	MUST(link->qp);
	cards[rank].qp_num[peer][lane] = link->qp->qp_num;
}

static void connect_link(const struct link *link, int gid_index)
{
	static const enum lane opposite[] = { LANE_MESSAGES, LANE_CHUNKS_IN, LANE_CHUNKS_OUT };
	const struct card *peer = &cards[link->peer];
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num[rank][opposite[link->lane]],
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.ah_attr = { .dlid = peer->lid,
			     .port_num = 1,
			     .is_global = !peer->lid,
			     .grh = { .dgid = peer->gid,
				      .sgid_index = gid_index,
				      .hop_limit = 1 } },
	};

	MUST(!ibv_modify_qp(link->qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	for (int i = 0; link->lane == LANE_MESSAGES && i < RECEIVES; i++)
		post_receive(link);
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_modify_qp(link->qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_modify_qp(link->qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void open_device(const char *name, int gid_index)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct card *card = &cards[rank];
	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;

	while (device && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	MUST(device && *device);
	MUST(context = ibv_open_device(*device));
	ibv_free_device_list(list);
	MUST(!ibv_query_port(context, 1, &port));
	MUST(!ibv_query_gid(context, 1, gid_index, &card->gid));
	if (setting_is("WAIT", "sleep"))
		MUST(channel = ibv_create_comp_channel(context));
	MUST(cq = ibv_create_cq(context, 4 * RECEIVES * ranks, NULL, channel, 0));
	MUST(pd = ibv_alloc_pd(context));
	MUST(mr = ibv_reg_mr(pd, &memory, sizeof(memory),
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
	card->lid = port.lid;
	card->rkey = mr->rkey;
	card->addr = (uintptr_t)&memory;
}

void links_open(const char *device, int gid_index, const struct pattern *pattern)
{
	struct ibv_srq_init_attr shared = { .attr = { RECEIVES * ranks, 1 } };

	open_device(device, gid_index);
	if (pattern->joins) {
		if (setting("SRQ", 0))
			MUST(srq = ibv_create_srq(mr->pd, &shared));
		for (int peer = 0; peer < ranks; peer++)
			if (peer < rank ? pattern->joins(peer, rank) :
					  peer > rank && pattern->joins(rank, peer))
				create_link(peer, LANE_MESSAGES);
	} else {
		create_link((rank + 1) % ranks, LANE_CHUNKS_OUT);
		create_link((rank + ranks - 1) % ranks, LANE_CHUNKS_IN);
	}
	barrier(1);
	for_each_link(link)
		connect_link(link, gid_index);
	barrier(2);
}

/* After arming, the CQ is polled once more before the thread sleeps. */
static void rest(void)
{
	struct ibv_cq *woken;
	void *context;

	if (!channel) {
		usleep(setting("REST_US", 200));
	} else if (!armed) {
		MUST(!ibv_req_notify_cq(cq, 0));
		armed = true;
	} else {
		MUST(!ibv_get_cq_event(channel, &woken, &context));
		ibv_ack_cq_events(cq, 1);
		armed = false;
	}
}

/* Like most libraries, a rank gives up at its first error. */
static void progress(void)
{
	struct ibv_wc wc;

	if (ibv_poll_cq(cq, 1, &wc) < 1) {
		rest();
		return;
	}
	if (wc.status) {
		fprintf(stderr, "rank %d: %s\n", rank, ibv_wc_status_str(wc.status));
		exit(1);
	}
	for_each_link(link) {
		if (link->qp->qp_num != wc.qp_num)
			continue;
		if (!(wc.opcode & IBV_WC_RECV)) {
			link->acknowledged++;
			continue;
		}
		link->arrived++;
		if (link->lane == LANE_MESSAGES)
			post_receive(link);
	}
}

static void await_sends(const struct link *link)
{
	while (link->acknowledged < link->signalled)
		progress();
}

void links_close(void)
{
	for_each_link(link)
		await_sends(link);
	barrier(3);
}

static void post(struct link *link, enum ibv_wr_opcode opcode, struct ibv_sge sge, size_t offset,
		 int signal_every)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = ++link->sent,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = sge.length <= 8 ? IBV_SEND_INLINE : 0,
		.wr.rdma = { cards[link->peer].addr + offset, cards[link->peer].rkey },
	};

	if (link->sent % signal_every == 0) {
		wr.send_flags |= IBV_SEND_SIGNALED;
		link->signalled++;
	}
	MUST(!ibv_post_send(link->qp, &wr, &bad));
}

void send_to(int peer)
{
	post(&links[peer][LANE_MESSAGES], IBV_WR_SEND,
	     (struct ibv_sge){ (uintptr_t)memory.out, MESSAGE, mr->lkey }, 0,
	     setting("SIGNAL_EVERY", 1));
}

void receive_from(int peer)
{
	struct link *link = &links[peer][LANE_MESSAGES];

	while (link->arrived == link->taken)
		progress();
	link->taken++;
}

int receive_from_any(void)
{
	for (;; progress()) {
		for_each_link(link) {
			if (link->arrived == link->taken)
				continue;
			link->taken++;
			return link->peer;
		}
	}
}

void pass_chunk(void)
{
	uint64_t number = ++memory.own_ticket;

	post_receive(from_previous());
	post(from_previous(), IBV_WR_RDMA_WRITE,
	     (struct ibv_sge){ (uintptr_t)&memory.own_ticket, 8, mr->lkey },
	     offsetof(struct memory, ticket), TICKETS_PER_SIGNAL);
	while (memory.ticket < number)
		progress();
	post(to_next(), IBV_WR_RDMA_WRITE_WITH_IMM,
	     (struct ibv_sge){ (uintptr_t)memory.out, CHUNK, mr->lkey },
	     offsetof(struct memory, in), 1);
	while (from_previous()->arrived < number)
		progress();
	await_sends(to_next());
}
