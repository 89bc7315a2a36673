// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bench/reader/job.h"

#include <err.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/macros.h"

#define US ((int64_t)NS_PER_US)
#define MS ((int64_t)NS_PER_MS)
#define EPOCH (1800000000 * (int64_t)NS_PER_S)
#define ROUND_NS (100 * MS)
#define SLOW_NS (20 * MS)
#define POST_NS 200
#define RECEIVES 4
#define KEY 0x1234
#define BUFFER 0x7f0000000000
#define BUFFER_SIZE (1U << 20)

/* A process's events come from one of these. */
enum {
	OF_DEVICE,
	OF_PROCESS,
	OF_RECORDER,
	SOURCES
};

struct player {
	const struct job *job;
	job_listener *listener;
	void *data;
	uint32_t first; /* the ranks that are played */
	uint32_t end;
	struct event_source *sources;
	int64_t now;
	int64_t moved; /* the end of the latest step */
	uint32_t steps; /* so far */
};

/* Something that a rank does on one QP in a step. */
struct action {
	int64_t time;
	uint32_t rank;
	uint16_t qp;
	enum {
		POST,
		RECEIVE,
		COMPLETE
	} kind : 8;
};

static void *made(void *memory)
{
	if (!memory)
		errx(2, "out of memory");
	return memory;
}

const char *job_host_name(uint32_t host)
{
	static char name[16];

	snprintf(name, sizeof(name), "node%05u", host);
	return name;
}

static uint32_t noise(uint32_t rank, uint32_t qp, uint32_t step)
{
	uint64_t mixed = ((uint64_t)rank << 40 ^ (uint64_t)qp << 28 ^ step) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ mixed >> 29) * 0xc2b2ae3d27d4eb4fULL >> 32;
}

/* QPs 2n and 2n + 1 lead equally far up and down, so the peer's QP is `qp ^ 1`. */
static uint32_t peer_of(const struct job *job, uint32_t rank, uint32_t qp)
{
	uint32_t n = qp / 2, distance = n * n % (job->ranks - 1) + 1;

	return (rank + (qp % 2 ? job->ranks - distance : distance)) % job->ranks;
}

static uint32_t number_of(const struct job *job, uint32_t rank, uint32_t qp)
{
	return 256 + rank % job->ranks_per_host * job->qps + qp;
}

static uint16_t lid_of(const struct job *job, uint32_t rank)
{
	return 1 + rank / job->ranks_per_host;
}

static uint32_t thread_of(uint32_t qp)
{
	return qp / 2 % JOB_THREADS;
}

static bool has_fault(const struct job *job, uint32_t rank, enum job_fault fault)
{
	return job->fault == fault && rank == job->ranks / 2;
}

static void tell(const struct player *p, struct event *event, uint32_t rank, int source,
		 uint32_t thread)
{
	event->time = p->now;
	event->source = &p->sources[(rank - p->first) * SOURCES + source];
	p->listener(p->data, event, thread);
}

/* Only the event's own struct is filled in, as the union is large. */
#define TELL(p, rank, source, thread, TYPE, name, ...)                      \
	do {                                                                \
		struct event event;                                         \
		event.type = EV_##TYPE;                                     \
		event.as.name = (__typeof__(event.as.name)){ __VA_ARGS__ }; \
		tell(p, &event, rank, source, thread);                      \
	} while (0)
#define CALL(p, rank, ...) TELL(p, rank, OF_DEVICE, 0, __VA_ARGS__)
#define ON_QP(p, rank, qp, ...)                              \
	TELL(p, rank, OF_DEVICE, thread_of(qp), __VA_ARGS__, \
	     .qp_num = number_of((p)->job, rank, qp))

static void start(const struct player *p, uint32_t rank)
{
	const struct job *job = p->job;

	TELL(p, rank, OF_PROCESS, 0, STATE_PROCESS, state_process, .start_ticks = 1,
	     .format = EV_FORMAT, .rank = (int32_t)rank, .world_size = job->ranks,
	     .comm = "solver");
	TELL(p, rank, OF_PROCESS, 0, STATE_END, state_end, .objects = 0);
	CALL(p, rank, OPEN_DEVICE, open_device, .node_guid = lid_of(job, rank), .context = 1,
	     .ports = 1);
	CALL(p, rank, PORT, port, .port = 1, .lid = lid_of(job, rank), .state = IBV_PORT_ACTIVE,
	     .link_layer = IBV_LINK_LAYER_INFINIBAND, .active_mtu = IBV_MTU_4096);
	CALL(p, rank, ALLOC_PD, alloc_pd, .pd = { 1, 1 }, .call = { 20 * US });
	CALL(p, rank, REG_MR, reg_mr,
	     .mr = { BUFFER, (uint64_t)job->qps * BUFFER_SIZE, BUFFER, 1, 1, KEY, KEY, 7 },
	     .call = { 90 * US });
	for (uint32_t thread = 0; thread < JOB_THREADS; thread++)
		CALL(p, rank, CREATE_CQ, create_cq,
		     .cq = { .cq = 1 + thread, .context = 1, .cqe = 16383 }, .call = { 50 * US });
}

static void post_receive(const struct player *p, uint32_t rank, uint32_t qp, uint64_t nth)
{
	ON_QP(p, rank, qp, POST_RECV, post_recv, .wr_id = nth, .lkey = KEY, .num_sge = 1,
	      .length = BUFFER_SIZE / 8,
	      .addr = BUFFER + (uint64_t)qp * BUFFER_SIZE + nth % RECEIVES * BUFFER_SIZE / 8);
}

/* Creates the QP, or takes it to a later state. */
static void set_up(const struct player *p, uint32_t rank, uint32_t qp, enum ibv_qp_state state)
{
	static const uint32_t masks[] = {
		[IBV_QPS_INIT] = 0x39, [IBV_QPS_RTR] = 0x129181, [IBV_QPS_RTS] = 0x12e01
	};
	const struct job *job = p->job;
	uint32_t peer = peer_of(job, rank, qp), cq = 1 + thread_of(qp);
	struct ev_call call = { 20 * US + noise(rank, qp, state) % (40 * US) };
	struct ev_qp_attr attr = { .attr_mask = masks[state], .qp_state = state };
	struct ev_local local = { .lid = lid_of(job, rank),
				  .active_mtu = IBV_MTU_4096,
				  .link_layer = IBV_LINK_LAYER_INFINIBAND,
				  .port_state = IBV_PORT_ACTIVE };

	if (state == IBV_QPS_RESET) {
		CALL(p, rank, CREATE_QP, create_qp, .call = call,
		     .qp = { .qp = 1 + qp,
			     .qp_num = number_of(job, rank, qp),
			     .context = 1,
			     .pd = 1,
			     .send_cq = cq,
			     .recv_cq = cq,
			     .cap = { 64, 64, 1, 1 },
			     .qp_type = IBV_QPT_RC });
		return;
	}
	if (state == IBV_QPS_INIT) {
		attr.port_num = 1;
		attr.qp_access_flags = 7;
	} else if (state == IBV_QPS_RTR) {
		attr.av = (struct ev_av){ .dlid = lid_of(job, peer), .ah_port_num = 1 };
		attr.dest_qp_num = number_of(job, peer, qp ^ 1);
		attr.path_mtu = IBV_MTU_4096;
		attr.min_rnr_timer = 12;
	} else {
		attr.timeout = 14;
		attr.retry_cnt = attr.rnr_retry = 7;
		local = (struct ev_local){};
	}
	CALL(p, rank, MODIFY_QP, modify_qp, 1 + qp, number_of(job, rank, qp), state - 1, attr,
	     local, call);
	for (int nth = 0; state == IBV_QPS_INIT && nth < RECEIVES; nth++)
		post_receive(p, rank, qp, nth);
}

static int64_t step_length(const struct job *job)
{
	return 600 * US + 3 * job->qps * POST_NS + (job->fault == JOB_SLOW ? SLOW_NS : 0);
}

/* These three count from the start of the step. */
static int64_t post_time(const struct player *p, uint32_t rank, uint32_t qp)
{
	return 100 * US + noise(rank, 0, p->steps) % (4 * US) + (int64_t)qp * POST_NS +
	       (has_fault(p->job, rank, JOB_SLOW) ? SLOW_NS : 0);
}

static int64_t arrival_time(const struct player *p, uint32_t rank, uint32_t qp)
{
	uint32_t chance = noise(rank, qp + 1, p->steps);

	return post_time(p, rank, qp) + ((4 * US + chance % (4 * US)) << chance / 0x10000 % 6);
}

static int64_t poll_time(const struct player *p, uint32_t rank, uint32_t qp, int64_t arrival)
{
	return MAX(arrival, post_time(p, rank, p->job->qps) + (int64_t)qp * POST_NS / 2);
}

static uint32_t message_size(uint32_t step, int nth)
{
	return nth && step % 2 ? 65536 : 64 + 64 * (step % 7);
}

static void post_send(const struct player *p, uint32_t rank, uint32_t qp, int nth)
{
	uint64_t addr = BUFFER + (uint64_t)qp * BUFFER_SIZE + BUFFER_SIZE / 2;
	bool write = !nth;

	ON_QP(p, rank, qp, POST_SEND, post_send, .wr_id = 3 * (uint64_t)p->steps + nth,
	      .addr = addr + (uint64_t)nth * 65536, .lkey = KEY, .num_sge = 1,
	      .length = write ? 16384 : message_size(p->steps, nth - 1),
	      .opcode = write ? IBV_WR_RDMA_WRITE : IBV_WR_SEND, .rkey = write ? KEY : 0,
	      .remote_addr = write ? addr + BUFFER_SIZE / 4 : 0,
	      .send_flags = nth == 2 ? IBV_SEND_SIGNALED : 0);
}

static void act(const struct player *p, const struct action *action)
{
	uint32_t rank = action->rank, qp = action->qp, cq = 1 + thread_of(qp);

	for (int nth = 0; action->kind == POST && nth < 3; nth++)
		post_send(p, rank, qp, nth);
	for (int nth = 0; action->kind == RECEIVE && nth < 2; nth++) {
		uint64_t wr_id = 2 * (uint64_t)p->steps + nth;

		ON_QP(p, rank, qp, COMPLETION, completion, .wr_id = wr_id, .cq = cq,
		      .opcode = IBV_WC_RECV, .byte_len = message_size(p->steps, nth));
		post_receive(p, rank, qp, wr_id + RECEIVES);
	}
	if (action->kind == COMPLETE)
		ON_QP(p, rank, qp, COMPLETION, completion, .wr_id = 3 * (uint64_t)p->steps + 2,
		      .cq = cq, .opcode = IBV_WC_SEND);
}

static int by_time(const void *left, const void *right)
{
	const struct action *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

/* `actions` has room for three on each QP. */
static void step(struct player *p, struct action *actions)
{
	struct action *end = actions;
	int64_t begin = p->now;

	for (uint32_t rank = p->first; rank < p->end; rank++) {
		for (uint32_t qp = 0; qp < p->job->qps; qp++) {
			int64_t in = arrival_time(p, peer_of(p->job, rank, qp), qp ^ 1);
			int64_t out = arrival_time(p, rank, qp) + US;

			*end++ = (struct action){ post_time(p, rank, qp), rank, qp, POST };
			*end++ = (struct action){ poll_time(p, rank, qp, in), rank, qp, RECEIVE };
			*end++ = (struct action){ poll_time(p, rank, qp, out), rank, qp, COMPLETE };
		}
	}
	qsort(actions, end - actions, sizeof(*actions), by_time);
	for (const struct action *action = actions; action < end; action++) {
		p->now = begin + action->time;
		act(p, action);
	}
	p->moved = p->now = begin + step_length(p->job);
	p->steps++;
}

/* What the tracer's thread writes. Only a round that follows traffic has the QPs' counts. */
static void report_progress(struct player *p)
{
	uint64_t steps = p->steps, all = steps * p->job->qps, still = p->now - p->moved;

	for (uint32_t rank = p->first; rank < p->end; rank++) {
		bool hung = has_fault(p->job, rank, JOB_HUNG);

		if (still && has_fault(p->job, rank, JOB_DEAD))
			continue;
		for (uint32_t qp = 0; !still && qp < p->job->qps; qp++)
			ON_QP(p, rank, qp, QP_PROGRESS, qp_progress, .sends = 3 * steps,
			      .signaled = steps, .one_sided = steps, .recvs = 2 * steps + RECEIVES,
			      .send_completions = steps, .recv_completions = 2 * steps,
			      .qp = 1 + qp, .from_start = 1);
		TELL(p, rank, OF_PROCESS, 0, PROGRESS, progress, .sends = 3 * all,
		     .completions = 3 * all, .empty_polls = (steps + (hung ? 0 : still / US)),
		     .counted_ns = p->now - EPOCH, .still_ns = still,
		     .unpolled_ns = hung ? still : 0, .next_ms = 500);
	}
}

static void end_rank(const struct player *p, uint32_t rank, int status)
{
	const struct event_source *source = &p->sources[(size_t)(rank - p->first) * SOURCES];

	TELL(p, rank, OF_RECORDER, 0, PROCESS_END, process_end, .process = source->pid,
	     .status = status);
}

/* The neighbours of a dead rank send to it, or learn that that has failed. */
static void miss_dead_rank(const struct player *p, bool failed)
{
	for (uint32_t rank = p->first; rank < p->end; rank++) {
		if (has_fault(p->job, rank, JOB_DEAD) && !failed)
			end_rank(p, rank, SIGKILL);
		for (uint32_t qp = 0; qp < p->job->qps; qp++) {
			if (!has_fault(p->job, peer_of(p->job, rank, qp), JOB_DEAD))
				continue;
			if (!failed)
				post_send(p, rank, qp, 2);
			else
				ON_QP(p, rank, qp, COMPLETION, completion, .cq = 1 + thread_of(qp),
				      .wr_id = 3 * (uint64_t)p->steps + 2, .opcode = EV_NO_OPCODE,
				      .status = IBV_WC_RETRY_EXC_ERR);
		}
	}
}

static void finish(struct player *p)
{
	if (p->job->fault >= JOB_HUNG) {
		miss_dead_rank(p, false);
		for (int round = 0; round < 8; round++) {
			p->now += 500 * MS;
			if (round == 1)
				miss_dead_rank(p, true);
			report_progress(p);
		}
		return;
	}
	for (uint32_t qp = 0; qp < p->job->qps; qp++) {
		p->now += 100 * US;
		for (uint32_t rank = p->first; rank < p->end; rank++)
			CALL(p, rank, DESTROY_QP, destroy_qp, 1 + qp, number_of(p->job, rank, qp),
			     { 40 * US });
	}
	for (uint32_t rank = p->first; rank < p->end; rank++) {
		TELL(p, rank, OF_PROCESS, 0, PROCESS_EXIT, process_exit, 0);
		end_rank(p, rank, 0);
	}
}

static void run(struct player *p, struct action *actions)
{
	int64_t last_round;

	for (uint32_t rank = p->first; rank < p->end; rank++)
		start(p, rank);
	for (int state = IBV_QPS_RESET; state <= IBV_QPS_RTS; state++) {
		for (uint32_t qp = 0; qp < p->job->qps; qp++) {
			p->now += 100 * US;
			for (uint32_t rank = p->first; rank < p->end; rank++)
				set_up(p, rank, qp, state);
		}
	}
	for (last_round = p->now; p->steps < p->job->steps;) {
		step(p, actions);
		if (p->now - last_round >= ROUND_NS || p->steps == p->job->steps) {
			report_progress(p);
			last_round = p->now;
		}
	}
	finish(p);
}

void job_play(const struct job *job, uint32_t first_host, uint32_t count, job_listener *listener,
	      void *data)
{
	struct player p = { job,
			    listener,
			    data,
			    first_host * job->ranks_per_host,
			    MIN((first_host + count) * job->ranks_per_host, job->ranks),
			    .now = EPOCH };
	size_t ranks = p.end - p.first;
	struct action *actions = made(calloc(ranks * job->qps * 3, sizeof(*actions)));
	char **names = made(calloc(count, sizeof(*names)));

	p.sources = made(calloc(ranks * SOURCES, sizeof(*p.sources)));
	for (uint32_t host = 0; host < count; host++)
		names[host] = made(strdup(job_host_name(first_host + host)));
	for (uint32_t i = 0; i < ranks * SOURCES; i++) {
		uint32_t host = i / SOURCES / job->ranks_per_host;
		bool recorder = i % SOURCES == OF_RECORDER;

		p.sources[i] = (struct event_source){
			.host = names[host],
			.provider = recorder ? "host" : "mlx5",
			.device = i % SOURCES == OF_DEVICE ? "mlx5_0" : "",
			.pid = recorder ? 999 : 1000 + i / SOURCES % job->ranks_per_host,
			.host_index = host,
			.index = i,
		};
	}
	run(&p, actions);
	listener(data, NULL, 0);
	for (uint32_t host = 0; host < count; host++)
		free(names[host]);
	free(names);
	free(p.sources);
	free(actions);
}
