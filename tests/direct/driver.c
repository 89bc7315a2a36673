// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * direct-driver devx|init_obj STEP...
 *
 * Writes requests into a send ring as UCX does, and plays the adapter too, so that a test decides
 * what the rings hold at each moment. At its end it prints how many requests it has posted.
 *
 *   blocks=N   Later requests take N blocks, and carry inline data if N > 1. With 0 they vary.
 *   signal=N   Every Nth is signalled.
 *   post=N     Posts and completes N requests.
 *   time=N     The same, for bench/sampling: see compare().
 *   leave=N    Posts N that do not complete.
 *   fail=N     Posts N. The first has a wrong rkey and fails, and the others are flushed.
 *   verbs=N    Posts and polls N through verbs.
 *   sleep=MS, await=FILE, touch=FILE
 *   unmap, scribble   The rings' memory is unmapped, or the doorbell's is used for something else.
 *   other      Another QP is made and destroyed.
 *   shift      The latest completions move up by one, as when a QP's are removed.
 *   fork       A child uses verbs and exits.
 *   destroy
 */
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/direct/queues.h"
#include "tests/mock/adapter.h"

#define WRONG_RKEY 0xbad00

static struct queues queues;
static unsigned int blocks = 1, signal_every = 16;
static uint64_t posted;
static uint32_t completed;
static uint16_t head;

static void *segment(unsigned int number)
{
	return queues.sends + (head * MLX5_SEND_WQE_BB + number * 16) % (SEND_BLOCKS * 64);
}

/* Returns its index. */
static uint16_t post(bool signaled, uint32_t rkey)
{
	const unsigned int size = blocks ?: 1 + posted * 7 % 3;
	const uint16_t index = head;

	mlx5dv_set_ctrl_seg(segment(0), head, MLX5_OPCODE_RDMA_WRITE, 0, queues.qp_num,
			    signaled ? MLX5_WQE_CTRL_CQ_UPDATE : 0, size == 1 ? 3 : 4 * size, 0, 0);
	*(struct mlx5_wqe_raddr_seg *)segment(1) =
		(struct mlx5_wqe_raddr_seg){ htobe64((uintptr_t)queues.rig.buffer), htobe32(rkey) };
	if (size == 1) {
		mlx5dv_set_data_seg(segment(2), 8, queues.rig.mr->lkey,
				    (uintptr_t)queues.rig.buffer);
	} else {
		for (unsigned int i = 2; i < 4 * size; i++)
			memset(segment(i), 0x5a, 16);
		*(__be32 *)segment(2) = htobe32(MLX5_INLINE_SEG | (64 * size - 36));
	}
	head += size;
	posted++;
	__atomic_store_n(queues.doorbell, htobe32(head), __ATOMIC_RELEASE);
	return index;
}

static void complete(uint16_t index, uint8_t syndrome)
{
	uint8_t *end =
		queues.completions + (size_t)(completed % CQ_ENTRIES + 1) * queues.completion_size;
	struct mlx5_err_cqe *cqe = (struct mlx5_err_cqe *)end - 1;

	cqe->syndrome = syndrome;
	cqe->s_wqe_opcode_qpn = htobe32(queues.qp_num);
	cqe->wqe_counter = htobe16(index);
	__atomic_store_n(&cqe->op_own,
			 (syndrome ? MLX5_CQE_REQ_ERR : MLX5_CQE_REQ) << 4 |
				 completed / CQ_ENTRIES % 2,
			 __ATOMIC_RELEASE);
	completed++;
}

static void post_and_complete(long count)
{
	for (unsigned int unsignaled = 0; count--;) {
		bool signaled = !count || ++unsignaled == signal_every;
		uint16_t index = post(signaled, queues.rig.mr->rkey);

		if (signaled) {
			complete(index, 0);
			unsignaled = 0;
		}
	}
}

static double seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double cpu_to_post(long count)
{
	double start = seconds(CLOCK_THREAD_CPUTIME_ID);

	post_and_complete(count);
	return seconds(CLOCK_THREAD_CPUTIME_ID) - start;
}

/* In memory that the tracer does not know of. */
static double cpu_to_post_unseen(long count)
{
	static _Alignas(4096) struct {
		uint8_t sends[SEND_BLOCKS * MLX5_SEND_WQE_BB], completions[CQ_ENTRIES * 128];
		__be32 doorbell[2];
	} unseen;
	const struct queues real = queues;
	const uint32_t real_completed = completed;
	const uint16_t real_head = head;
	double cpu;

	queues.sends = unseen.sends;
	queues.completions = unseen.completions;
	queues.doorbell = unseen.doorbell + MLX5_SND_DBR;
	cpu = cpu_to_post(count);
	queues = real;
	completed = real_completed;
	head = real_head;
	posted -= count;
	return cpu;
}

/*
 * Prints the nanoseconds for a request in unseen rings, and how many times that it takes in the
 * real ones. Then, of the latter turn, the other threads' CPU time and the time that passed.
 */
static void compare(long count)
{
	double unseen = cpu_to_post_unseen(count), start = seconds(CLOCK_MONOTONIC);
	double all = seconds(CLOCK_PROCESS_CPUTIME_ID), own = cpu_to_post(count);

	all = seconds(CLOCK_PROCESS_CPUTIME_ID) - all;
	printf("%f %f %f %f\n", unseen * 1e9 / (double)count, own / unseen, all - own,
	       seconds(CLOCK_MONOTONIC) - start);
}

static void fail(long count)
{
	uint16_t indexes[SEND_BLOCKS];

	MUST(count <= SEND_BLOCKS);
	for (long i = 0; i < count; i++)
		indexes[i] = post(false, i ? queues.rig.mr->rkey : WRONG_RKEY);
	for (long i = 0; i < count; i++)
		complete(indexes[i],
			 i ? MLX5_CQE_SYNDROME_WR_FLUSH_ERR : MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR);
}

static void post_through_verbs(long count)
{
	struct ibv_sge sge = rig_sge(&queues.rig, 0, 8);
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED };
	struct ibv_wc wc;

	for (; count--; posted++)
		MUST(!ibv_post_send(queues.qp, &wr, &bad) && mock_run(queues.qp) == 1 &&
		     ibv_poll_cq(queues.qp->send_cq, 1, &wc) == 1);
}

static void destroy_another_qp(void)
{
	struct ibv_qp_init_attr_ex attr =
		rig_qp_attr(&queues.rig, IBV_QPT_RC, rig_cq(&queues.rig, 1, -1), 1, 0);
	struct ibv_qp *other = ibv_create_qp_ex(queues.rig.context, &attr);

	MUST(other && !ibv_destroy_qp(other));
}

static void shift_completions(void)
{
	const size_t size = queues.completion_size, count = completed % CQ_ENTRIES;

	MUST(count);
	memmove(queues.completions + size, queues.completions, (count - 1) * size);
}

static void use_verbs_in_child(void)
{
	pid_t child = rig_fork();
	int status;

	if (!child)
		exit(!ibv_alloc_pd(queues.rig.context));
	MUST(waitpid(child, &status, 0) == child && !status);
}

static void run(const char *step, const char *value)
{
	const long number = strtol(value, NULL, 10);

	if (!strcmp(step, "blocks"))
		blocks = number;
	else if (!strcmp(step, "signal"))
		signal_every = number;
	else if (!strcmp(step, "time"))
		compare(number);
	else if (!strcmp(step, "post"))
		post_and_complete(number);
	else if (!strcmp(step, "leave"))
		for (long i = 0; i < number; i++)
			post(i % 2, queues.rig.mr->rkey);
	else if (!strcmp(step, "fail"))
		fail(number);
	else if (!strcmp(step, "verbs"))
		post_through_verbs(number);
	else if (!strcmp(step, "sleep"))
		usleep(number * 1000);
	else if (!strcmp(step, "await"))
		while (access(value, F_OK))
			usleep(10000);
	else if (!strcmp(step, "touch"))
		MUST(!fclose(fopen(value, "w")));
	else if (!strcmp(step, "unmap"))
		queues_unmap(&queues);
	else if (!strcmp(step, "scribble"))
		*queues.doorbell = htobe32(head + 30000);
	else if (!strcmp(step, "other"))
		destroy_another_qp();
	else if (!strcmp(step, "shift"))
		shift_completions();
	else if (!strcmp(step, "fork"))
		use_verbs_in_child();
	else if (!strcmp(step, "destroy"))
		queues_destroy_qp(&queues);
	else
		MUST(!"a known step");
}

int main(int argc, char **argv)
{
	MUST(argc > 1);
	if (!strcmp(argv[1], "devx"))
		queues_make(&queues);
	else
		queues_take(&queues);
	for (int i = 2; i < argc; i++) {
		char *value = argv[i] + strcspn(argv[i], "=");

		if (*value)
			*value++ = '\0';
		run(argv[i], value);
	}
	printf("%llu\n", (unsigned long long)posted);
	return 0;
}
