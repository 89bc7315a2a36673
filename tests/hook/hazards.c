// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Things that programs do and that a tracer can get wrong, over the mock kernel or, built
 * ON_DEVICE, on the first real device.
 *
 *	hazards SCENARIO
 *
 * Each checks its own results, and prints what harm.sh needs to check the trace.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/hook/steps.h"
#include "tests/mock/adapter.h"
#include "tests/mock/pair.h"

#define THREADS 3

#ifdef ON_DEVICE
#define ADAPTER NULL
#else
#define ADAPTER mock_run
#endif

static struct rig rig;
static atomic_int running;
static atomic_bool stopping;

static void open_pair(struct pair *pair, int variant)
{
	pair_open(pair, &rig, &(struct pair_style){ variant & 1, variant & 2, 64, ADAPTER });
}

static void send_messages(struct pair *pair, int count)
{
	while (count--)
		pair_message(pair);
}

static void use_a_pair(int variant, int messages)
{
	struct pair pair;

	open_pair(&pair, variant);
	send_messages(&pair, messages);
	pair_close(&pair);
}

/* Queues come and go too, so that arming meets objects that are being made and freed. */
static void *churn(void *argument)
{
	int variant = running++;

	while (!stopping) {
		use_a_pair(variant++, 50);
		usleep(500);
	}
	return NULL;
}

static void *poll_forever(void *argument)
{
	struct pair pair;

	open_pair(&pair, (intptr_t)argument);
	pair_message(&pair);
	running++;
	for (;;)
		pair_message(&pair);
	return NULL;
}

static void start_threads(pthread_t *threads, void *(*function)(void *))
{
	for (intptr_t i = 0; i < THREADS; i++)
		MUST(!pthread_create(&threads[i], NULL, function, (void *)(i + 1)));
	while (running < THREADS)
		usleep(1000);
}

/* Works in several threads, and answers each empty line of input. Any other input ends it. */
static void work_until_told(void)
{
	pthread_t threads[THREADS];

	start_threads(threads, churn);
	puts("running");
	fflush(stdout);
	while (getchar() == '\n') {
		use_a_pair(0, 1000);
		puts("alive");
		fflush(stdout);
	}
	stopping = true;
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_join(threads[i], NULL));
}

static void exit_while_polling(void)
{
	pthread_t threads[THREADS];

	start_threads(threads, poll_forever);
	exit(7);
}

static void wait_child(pid_t child)
{
	int status;

	MUST(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* The parent sends 5 messages before and 6 after; a child, 7 on a device that it opens itself. */
static void fork_and_go_on(void)
{
	static struct pair pair;
	pid_t child;

	open_pair(&pair, 0);
	send_messages(&pair, 5);
	child = rig_fork();
	if (!child) {
		const struct rig inherited = rig;

		rig_open(&rig, NULL);
		use_a_pair(3, 7);
		rig_close(&rig);
		rig = inherited;
		exit(0);
	}
	wait_child(child);
	send_messages(&pair, 6);
	pair_close(&pair);
	printf("%d %d\n", getpid(), child);
}

/* Other threads hold the tracer's locks at any moment, and no child may inherit one. */
static void fork_among_threads(void)
{
	pthread_t threads[THREADS];
	struct pair pair;

	open_pair(&pair, 3);
	start_threads(threads, churn);
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();

		if (!child) {
			alarm(60);
#ifdef ON_DEVICE
			/* The kernel takes no post on a QP of the parent's. */
			rig_open(&rig, NULL);
			open_pair(&pair, 3);
#endif
			send_messages(&pair, 200);
			MUST(!ibv_dealloc_pd(ibv_alloc_pd(rig.context)));
			_exit(0);
		}
		wait_child(child);
	}
	stopping = true;
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_join(threads[i], NULL));
	pair_close(&pair);
}

/* ibv_fork_init() fails if any memory was registered before it, even by a tracer's probing. */
static void fork_init(void)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = ibv_open_device(list[0]);

	MUST(context && !ibv_dealloc_pd(ibv_alloc_pd(context)));
	MUST(ibv_is_fork_initialized() != IBV_FORK_ENABLED);
	MUST(!ibv_fork_init());
	MUST(!ibv_close_device(context));
	ibv_free_device_list(list);
	rig_open(&rig, NULL);
	use_a_pair(0, 5);
}

/* A library that keeps its objects under a lock, and sees to fork(). */
static struct {
	pthread_mutex_t lock;
	struct ibv_mr *mr;
	struct ibv_pd *pd;
	atomic_bool forking;
} cache = { PTHREAD_MUTEX_INITIALIZER };

static void flush_cache(void)
{
	if (!cache.mr)
		return;
	cache.forking = true;
	MUST(!pthread_mutex_lock(&cache.lock) && !ibv_dereg_mr(cache.mr));
}

static void unlock_cache(void)
{
	if (cache.mr)
		MUST(!pthread_mutex_unlock(&cache.lock));
}

static void drop_cache_in_child(void)
{
	if (cache.mr)
		ibv_dealloc_pd(cache.pd);
	unlock_cache();
}

static char *heap;

/* Before any library's constructor, as a program may well be before it loads a driver. */
static void start_early(void)
{
	heap = sbrk(0);
	MUST(!pthread_atfork(flush_cache, unlock_cache, drop_cache_in_child));
}

static void (*const before_libraries)(void)
	__attribute__((section(".preinit_array"), used)) = start_early;

static void *work_in_cache(void *argument)
{
	MUST(!ibv_dealloc_pd(ibv_alloc_pd(rig.context)));
	MUST(!pthread_mutex_lock(&cache.lock));
	running++;
	while (!cache.forking)
		usleep(1000);
	MUST(!ibv_dealloc_pd(ibv_alloc_pd(rig.context)));
	use_a_pair(0, 1);
	MUST(!pthread_mutex_unlock(&cache.lock));
	/* To end is to use the allocator, which a sanitizer does not keep sound across fork(). */
	while (cache.forking)
		usleep(1000);
	return NULL;
}

/* The program's handlers call verbs, and wait for a thread that does. */
static void fork_handlers(void)
{
	pthread_t thread;
	pid_t child;

	cache.pd = ibv_alloc_pd(rig.context);
	cache.mr = ibv_reg_mr(rig.pd, rig.buffer, 64, 0);
	MUST(cache.pd && cache.mr && !pthread_create(&thread, NULL, work_in_cache, NULL));
	while (!running)
		usleep(1000);
	child = rig_fork();
	if (!child)
		_exit(0);
	cache.forking = false;
	cache.mr = NULL;
	wait_child(child);
	MUST(!pthread_join(thread, NULL));
}

/*
 * After ibv_fork_init(), a child lacks every page that a registered buffer touches, whatever else
 * lies in it. A child that only calls exec() needs no heap.
 */
static void fork_with_holes(void)
{
	struct pair pair;
	pid_t child;

	MUST(!ibv_fork_init());
	rig_open(&rig, NULL);
	open_pair(&pair, 3);
	send_messages(&pair, 5);
	MUST(ibv_reg_mr(rig.pd, heap + 8, (char *)sbrk(0) - heap - 16, 0));
	child = fork();
	if (!child) {
		/* As a daemon does. */
		child = fork();
		if (child)
			wait_child(child);
		_exit(0);
	}
	wait_child(child);
	send_messages(&pair, 6);
}

/* As a daemon does. The new files get the numbers that LTTng had, and must stay empty. */
static void close_descriptors(void)
{
	/* It cannot be closed without the device's descriptor. */
	static struct pair pair;
	struct stat status;
	int files[200];

	open_pair(&pair, 0);
	send_messages(&pair, 10);
	for (int fd = 3; fd < 1024; fd++)
		close(fd);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		files[i] = open(text("file%zu", i), O_RDWR | O_CREAT | O_TRUNC, 0600);
		MUST(files[i] >= 0);
	}
	send_messages(&pair, 100000);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		MUST(!fstat(files[i], &status) && S_ISREG(status.st_mode) && !status.st_size);
}

/* A program that blocks a signal in all of its threads must be the one to get it. */
static void blocked_signal(void)
{
	sigset_t set;
	int signal;

	use_a_pair(0, 5);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	MUST(!pthread_sigmask(SIG_BLOCK, &set, NULL));
	MUST(!kill(getpid(), SIGUSR1));
	use_a_pair(0, 5000);
	MUST(!sigwait(&set, &signal) && signal == SIGUSR1);
}

static void *send_three(void *argument)
{
	send_messages(argument, 3);
	return NULL;
}

/* Far fewer records than fill a batch, and then no call that could flush them. */
static void flush_without_help(bool in_thread)
{
	pthread_t thread;
	struct pair pair;

	open_pair(&pair, 0);
	if (in_thread)
		MUST(!pthread_create(&thread, NULL, send_three, &pair) &&
		     !pthread_join(thread, NULL));
	else
		send_three(&pair);
	shell("wait_for has_packed_records 12");
	raise(SIGKILL);
}

static void thread_exits(void)
{
	flush_without_help(true);
}

static void thread_blocks(void)
{
	flush_without_help(false);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "threads", work_until_told },
		{ "exit-while-polling", exit_while_polling },
		{ "fork", fork_and_go_on },
		{ "fork-among-threads", fork_among_threads },
		{ "fork-init", fork_init },
		{ "close-descriptors", close_descriptors },
		{ "blocked-signal", blocked_signal },
		{ "thread-exits", thread_exits },
		{ "thread-blocks", thread_blocks },
		{ "fork-handlers", fork_handlers },
		{ "fork-with-holes", fork_with_holes },
	};

	MUST(argc == 2);
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		if (scenarios[i].run != fork_init && scenarios[i].run != fork_with_holes)
			rig_open(&rig, NULL);
		scenarios[i].run();
		return 0;
	}
	return 2;
}
