// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What only shows between processes: death, crowds, targets that make no call, and /dev/shm. */
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "format/shm_port.h"
#include "tests/shm/fixture.h"

struct child {
	pid_t pid;
	int socket;
};

static struct child spawn(void (*body)(int socket))
{
	struct child child;
	int fds[2];

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	child = (struct child){ fork(), fds[0] };
	must(child.pid >= 0);
	if (!child.pid) {
		/* Not cmocka's, which would carry on with the tests in the child. */
		signal(SIGSEGV, SIG_DFL);
		signal(SIGBUS, SIG_DFL);
		close(fds[0]);
		body(fds[1]);
		_exit(0);
	}
	close(fds[1]);
	return child;
}

static int reap(struct child child)
{
	int status;

	shutdown(child.socket, SHUT_RDWR);
	close(child.socket);
	must(waitpid(child.pid, &status, 0) == child.pid);
	return status;
}

static void await_hangup(int socket)
{
	char byte;

	must(read(socket, &byte, 1) <= 0);
}

/* Connects a QP to the one at the socket's other end, and returns that one's card. */
static struct card meet(int socket, const struct host *host, struct ibv_qp *qp)
{
	struct card ours = qp_card(host, qp), theirs;

	tell(socket, &ours, sizeof(ours));
	hear(socket, &theirs, sizeof(theirs));
	qp_connect(qp, theirs);
	tell(socket, "", 1);
	hear(socket, &ours, 1);
	return theirs;
}

static int files_in_folder(void)
{
	DIR *folder = fdopendir(shm_port_open_folder());
	struct dirent *entry;
	int count = 0;

	while ((entry = readdir(folder)))
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

static void filter_calls(struct sock_filter *code, size_t count)
{
	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ count, code }));
}

static void passive_target(int socket)
{
	struct host host = host_open(MEMORY_SIZE);

	meet(socket, &host, qp_new(&host, IBV_QPT_RC, 1));
	await_hangup(socket);
}

/* As containers do. */
static void passive_target_without_cma(int socket)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	filter_calls(code, ARRAY_SIZE(code));
	passive_target(socket);
}

static void run_one(enum ibv_wr_opcode opcode, size_t local, uint32_t length, struct card *peer)
{
	assert_ok(post(a.qp, request(&a.host, opcode, local, length, peer, 0)));
	assert_completes(a, IBV_WC_SUCCESS);
}

static void leave_after_an_answer(int socket)
{
	struct host host = host_open(MEMORY_SIZE);
	struct ibv_qp *qp = qp_new(&host, IBV_QPT_RC, 2);
	struct card peer = meet(socket, &host, qp);

	must(!post_receive(qp, &host, 0, 8));
	must(!post(qp, request(&host, IBV_WR_SEND, 8, 8, &peer, 0)));
	for (int i = 0; i < 2; i++)
		must(!next_completion(qp->send_cq).status);
	qp_free(qp);
	tell(socket, "", 1);
	await_hangup(socket);
}

static void the_first_poll_after_the_peer_has_left_gives_the_last_send(void **state)
{
	for (int round = 0; round < 10; round++) {
		struct child child = spawn(leave_after_an_answer);
		struct card peer;
		struct ibv_wc wc;
		char byte;

		make_pair(IBV_QPT_RC);
		peer = meet(child.socket, &a.host, a.qp);
		assert_ok(post_receive(a.qp, &a.host, 0, 8));
		assert_completes(a, IBV_WC_SUCCESS);
		assert_ok(post(a.qp, request(&a.host, IBV_WR_SEND, 8, 8, &peer, 0)));
		hear(child.socket, &byte, 1);
		assert_int_equal(ibv_poll_cq(a.qp->send_cq, 1, &wc), 1);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		assert_ok(reap(child));
	}
}

static void one_sided_operations_need_no_call_at_the_target(void **state)
{
	void (*const targets[])(int) = { passive_target, passive_target_without_cma };
	const size_t half = MEMORY_SIZE / 2;

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		struct child child = spawn(targets[i]);
		struct card peer;

		make_pair(IBV_QPT_RC);
		peer = meet(child.socket, &a.host, a.qp);
		for (int round = 0; round < 3; round++) {
			random_fill(a.host.memory, half, 10 * i + round);
			run_one(IBV_WR_RDMA_WRITE, 0, half, &peer);
			run_one(IBV_WR_ATOMIC_FETCH_AND_ADD, half, 8, &peer);
			assert_memory_equal(a.host.memory + half, a.host.memory, 8);
			++*(uint64_t *)a.host.memory;
			run_one(IBV_WR_RDMA_READ, half, half, &peer);
			assert_memory_equal(a.host.memory + half, a.host.memory, half);
		}
		assert_ok(reap(child));
	}
}

/* Together they have more under way than a link has slots. */
#define ADDERS 80
#define ADDS_UNDER_WAY 4
#define ADDS 100000

static timer_t stall_timer;

static void stall(int signal)
{
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 1 });
	timer_settime(stall_timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 100 * NS_PER_US },
		      NULL);
}

/* It serves from its polls, where a timer holds it up at any instruction, as a busy CPU would. */
static void stalling_target(int socket)
{
	struct host host = host_open(MEMORY_SIZE);
	struct ibv_qp *qp;
	struct ibv_wc wc;

	for (int i = 0; i < ADDERS; i++)
		meet(socket, &host, qp = qp_new(&host, IBV_QPT_RC, 1));
	signal(SIGALRM, stall);
	must(!timer_create(CLOCK_MONOTONIC, NULL, &stall_timer) && !raise(SIGALRM));
	while (!readable(socket, 0))
		for (int i = 0; i < 1000; i++)
			must(!ibv_poll_cq(qp->recv_cq, 1, &wc));
	must(*(uint64_t *)host.memory == ADDS);
}

static void atomics_that_fill_a_link_are_each_done_once(void **state)
{
	struct child child = spawn(stalling_target);
	struct ibv_cq *cq = ibv_create_cq(a.host.context, ADDERS * ADDS_UNDER_WAY, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex plan = qp_plan(&a.host, IBV_QPT_RC, cq, ADDS_UNDER_WAY);
	const int window = ADDERS * ADDS_UNDER_WAY;
	struct ibv_qp *qps[ADDERS];
	struct card peer;

	for (int i = 0; i < ADDERS; i++) {
		must((qps[i] = ibv_create_qp_ex(a.host.context, &plan)));
		peer = meet(child.socket, &a.host, qps[i]);
	}
	for (int i = 0; i < ADDS + window; i++) {
		struct ibv_wc wc = { .wr_id = 8 * (i % ADDERS) };

		if (i >= window)
			wc = next_completion(cq);
		assert_int_equal(wc.status, IBV_WC_SUCCESS);
		if (i < ADDS)
			assert_ok(post(qps[wc.wr_id / 8],
				       request(&a.host, IBV_WR_ATOMIC_FETCH_AND_ADD, wc.wr_id, 8,
					       &peer, 0)));
	}
	for (int i = 0; i < ADDERS; i++)
		assert_ok(ibv_destroy_qp(qps[i]));
	assert_ok(ibv_destroy_cq(cq));
	assert_ok(reap(child));
}

static uint64_t counter(enum shm_counter which)
{
	uint64_t totals[SHM_COUNTERS];

	must(!shm_port_read(totals));
	return totals[which];
}

static void write_to_stopped_target(int socket)
{
	struct child target = spawn(passive_target_without_cma);
	struct host host = host_open(MEMORY_SIZE);
	struct ibv_qp *qp = qp_new(&host, IBV_QPT_RC, 1);
	struct card peer = meet(target.socket, &host, qp);
	char byte;

	must(!kill(target.pid, SIGSTOP) && waitpid(target.pid, NULL, WUNTRACED) == target.pid);
	must(!post(qp, request(&host, IBV_WR_RDMA_WRITE, 0, MEMORY_SIZE, &peer, 0)));
	hear(socket, &byte, 1);
	must(!kill(target.pid, SIGCONT));
	must(!next_completion(qp->send_cq).status && !reap(target));
}

/* This process keeps the device closed, as a reader of the counters must. */
static void counters_show_a_stall_and_outlast_the_programs(void **state)
{
	uint64_t sent = counter(SHM_XMIT_DATA), received = counter(SHM_RCV_DATA);
	uint64_t waited = counter(SHM_XMIT_WAIT);
	struct child child = spawn(write_to_stopped_target);

	for (int ms = 0; counter(SHM_XMIT_WAIT) - waited < 50 * NS_PER_MS; ms++) {
		assert_true(ms < 60000);
		usleep(1000);
	}
	assert_int_equal(counter(SHM_RCV_DATA), received);
	tell(child.socket, "", 1);
	assert_ok(reap(child));
	assert_int_equal(counter(SHM_XMIT_DATA) - sent, MEMORY_SIZE / 4);
	assert_int_equal(counter(SHM_RCV_DATA) - received, MEMORY_SIZE / 4);
}

#define ID_RECEIVE (MEMORY_SIZE / 2)

static void post_random(struct ibv_qp *qp, const struct host *host, const struct card *peer,
			uint64_t *seed)
{
	static const enum ibv_wr_opcode ops[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE,
						  IBV_WR_RDMA_READ };
	uint64_t r = random_next(seed);

	must(!post(qp, request(host, ops[r % 3], 0, 1 << (r >> 8) % 19, peer, ID_RECEIVE)));
}

/* Keeps both queues full until something fails. A victim is killed after `fuse` completions. */
static struct ibv_wc churn(struct ibv_qp *qp, const struct host *host, const struct card *peer,
			   pid_t victim, uint64_t seed)
{
	uint64_t fuse = random_next(&seed) % 64;

	for (int i = 0; i < DEPTH; i++) {
		must(!post_receive(qp, host, ID_RECEIVE, MEMORY_SIZE / 2));
		post_random(qp, host, peer, &seed);
	}
	for (;;) {
		struct ibv_wc wc = next_completion(qp->send_cq);

		if (wc.status)
			return wc;
		if (victim && !fuse--)
			kill(victim, SIGKILL);
		if (wc.wr_id == ID_RECEIVE)
			must(!post_receive(qp, host, ID_RECEIVE, MEMORY_SIZE / 2));
		else
			post_random(qp, host, peer, &seed);
	}
}

static void churn_until_killed(int socket)
{
	struct host host = host_open(MEMORY_SIZE);
	struct ibv_qp *qp = qp_new(&host, IBV_QPT_RC, DEPTH);
	struct card peer = meet(socket, &host, qp);

	churn(qp, &host, &peer, 0, peer.qp_num);
}

static void a_kill_in_mid_traffic_ends_in_retry_exceeded(void **state)
{
	for (int seed = 0; seed < 24; seed++) {
		struct child child = spawn(churn_until_killed);
		struct card peer;

		make_pair(IBV_QPT_RC);
		peer = meet(child.socket, &a.host, a.qp);
		assert_int_equal(churn(a.qp, &a.host, &peer, child.pid, seed).status,
				 IBV_WC_RETRY_EXC_ERR);
		for (int i = 1; i < 2 * DEPTH; i++)
			assert_completes(a, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(reap(child), SIGKILL);
		assert_int_equal(files_in_folder(), 1);
	}
}

/* Both die before the link that one has begun is taken up by the other. */
static void connect_to_stopped_peer(int socket)
{
	struct child target = spawn(passive_target);
	struct host host = host_open(MEMORY_SIZE);
	struct card peer;

	hear(target.socket, &peer, sizeof(peer));
	must(!kill(target.pid, SIGSTOP) && waitpid(target.pid, NULL, WUNTRACED) == target.pid);
	qp_connect(qp_new(&host, IBV_QPT_RC, 1), peer);
	must(!kill(target.pid, SIGKILL) && reap(target) == SIGKILL);
	raise(SIGKILL);
}

static void what_the_dead_leave_goes_at_the_next_open(void **state)
{
	for (int i = 0; i < 3; i++) {
		assert_int_equal(reap(spawn(connect_to_stopped_peer)), SIGKILL);
		assert_int_equal(files_in_folder(), 2);
	}
	assert_ok(ibv_close_device(open_device()));
	assert_int_equal(files_in_folder(), 1);
}

static void send_datagram_and_exit(int socket)
{
	struct host host = host_open(MEMORY_SIZE);

	a = (struct side){ .host = host, .qp = qp_new(&host, IBV_QPT_UD, 1) };
	qp_connect(a.qp, b.card);
	must(!post(a.qp, datagram(ibv_create_ah(host.pd, &host.address), 8)));
	must(!next_completion(a.qp->send_cq).status);
}

static void a_datagram_outlives_its_sender(void **state)
{
	connect_pair(IBV_QPT_UD);
	assert_ok(post_receive(b.qp, &b.host, 0, 64));
	assert_ok(reap(spawn(send_datagram_and_exit)));
	assert_int_equal(next_completion(b.cq).byte_len, GRH_SIZE + 8);
}

static void use_inherited_objects(int socket)
{
	struct ibv_wc wc;

	must(post(a.qp, simple(IBV_WR_RDMA_WRITE, 8)) == EIO && ibv_poll_cq(a.cq, 1, &wc) == -EIO);
	close_hosts(NULL);
}

static void a_child_cannot_harm_its_parents_objects(void **state)
{
	connect_pair(IBV_QPT_RC);
	assert_ok(reap(spawn(use_inherited_objects)));
	run_one(IBV_WR_RDMA_WRITE, 0, 8, &b.card);
}

#define CROWD 16
#define QPS_A_PAIR 68 /* so that each process has over 1,000 */

/* Shared by the crowd: each process's card for each of its QPs. */
static struct card (*cards)[CROWD][QPS_A_PAIR];

static void join_barrier(int socket)
{
	char byte = 0;

	tell(socket, &byte, 1);
	hear(socket, &byte, 1);
}

static void crowd_member(int socket)
{
	static struct ibv_qp *qps[CROWD * QPS_A_PAIR];
	const uint32_t count = ARRAY_SIZE(qps);
	struct host host = host_open(MEMORY_SIZE);
	struct ibv_cq *cq = ibv_create_cq(host.context, 2 * count, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex plan = qp_plan(&host, IBV_QPT_RC, cq, 1);
	uint32_t *words = (uint32_t *)host.memory, self;

	hear(socket, &self, sizeof(self));
	for (uint32_t i = 0; i < count; i++) {
		must((qps[i] = ibv_create_qp_ex(host.context, &plan)));
		cards[self][i % CROWD][i / CROWD] = qp_card(&host, qps[i]);
	}
	join_barrier(socket);
	for (uint32_t i = 0; i < count; i++) {
		qp_connect(qps[i], cards[i % CROWD][self][i / CROWD]);
		must(!post_receive(qps[i], &host, 4 * (count + i), 4));
	}
	join_barrier(socket);
	for (uint32_t i = 0; i < count; i++) {
		words[i] = qps[i]->qp_num;
		must(!post(qps[i], request(&host, IBV_WR_SEND, 4 * i, 4, NULL, 0)));
	}
	for (uint32_t i = 0; i < 2 * count; i++)
		must(!next_completion(cq).status);
	for (uint32_t i = 0; i < count; i++)
		must(words[count + i] == cards[i % CROWD][self][i / CROWD].qp_num);
	join_barrier(socket);
}

static void sixteen_processes_with_a_thousand_qps_each(void **state)
{
	struct child crowd[CROWD];
	char byte;

	cards = mmap(NULL, CROWD * sizeof(*cards), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (uint32_t i = 0; i < CROWD; i++) {
		crowd[i] = spawn(crowd_member);
		tell(crowd[i].socket, &i, sizeof(i));
	}
	for (int barrier = 0; barrier < 3; barrier++) {
		for (int i = 0; i < CROWD; i++)
			hear(crowd[i].socket, &byte, 1);
		for (int i = 0; i < CROWD; i++)
			tell(crowd[i].socket, &byte, 1);
	}
	for (int i = 0; i < CROWD; i++)
		assert_ok(reap(crowd[i]));
	assert_int_equal(files_in_folder(), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_sided_operations_need_no_call_at_the_target),
		TEST(the_first_poll_after_the_peer_has_left_gives_the_last_send),
		TEST(atomics_that_fill_a_link_are_each_done_once),
		cmocka_unit_test(counters_show_a_stall_and_outlast_the_programs),
		TEST(a_kill_in_mid_traffic_ends_in_retry_exceeded),
		cmocka_unit_test(what_the_dead_leave_goes_at_the_next_open),
		TEST(a_datagram_outlives_its_sender),
		TEST(a_child_cannot_harm_its_parents_objects),
		cmocka_unit_test(sixteen_processes_with_a_thousand_qps_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
