// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The tables of deferred objects, over the real registry. A provider's own calls are not safe in a
 * signal handler, so only here can a handler make objects at any instruction of its thread's.
 */
#include "trace/core/deferred.h"

#include <signal.h>
#include <sys/time.h>

#include "tests/unit/unit.h"
#include "trace/core/lifecycle.h"

#define OBJECTS 20000
#define THREADS 3

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t holder_signals;
static atomic_int locks;
static struct tracked_context *context;
/* Only their addresses matter. */
static uint64_t verbs[OBJECTS], contexts[2];

void core_lock(void)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	pthread_mutex_lock(&lock);
	holder_signals = old;
	locks++;
}

void core_unlock(void)
{
	sigset_t old = holder_signals;

	pthread_mutex_unlock(&lock);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* The next three do as call.c does. An MR's length is its index plus one. */
static void add(int index)
{
	struct ev_mr mr = { .length = index + 1, .kind = EV_MR_NORMAL };
	struct tracked_resource *resource;

	if (deferred_add(context, &verbs[index], OBJECT_MR, &mr.mr, &mr, sizeof(mr)))
		return;
	core_lock();
	resource = registry_add(context, &verbs[index], OBJECT_MR);
	mr.mr = resource->object.id;
	registry_set_mr(resource, &mr);
	core_unlock();
}

static void end_destroy(struct deferred_entry *entry, bool destroyed)
{
	struct tracked_object *object;

	if (deferred_end_destroy(entry, destroyed))
		return;
	core_lock();
	object = deferred_end_moved(entry);
	if (object && destroyed)
		registry_remove(object);
	else if (object)
		object->dying = false;
	core_unlock();
}

/* Returns whether the MR was known, as it was made. */
static bool destroy(int index)
{
	struct ev_mr mr = {};
	struct deferred_entry *entry =
		deferred_begin_destroy(&verbs[index], OBJECT_MR, &mr, sizeof(mr));
	struct tracked_resource *resource;

	if (entry) {
		end_destroy(entry, true);
		return mr.length == index + 1U;
	}
	core_lock();
	resource = registry_find(&verbs[index], OBJECT_MR);
	if (resource) {
		mr = resource->mr;
		registry_remove(&resource->object);
	}
	core_unlock();
	return mr.length == index + 1U;
}

static int count_members(void)
{
	int count = 0;

	registry_for_each(object, &context->members[OBJECT_MR])
		count++;
	return count;
}

static int open_context(void **unused)
{
	context = registry_add(NULL, &contexts[0], OBJECT_CONTEXT);
	deferred_resume();
	locks = 0;
	return 0;
}

static int close_context(void **unused)
{
	registry_remove(&context->object);
	assert_int_equal(registry_pinned_bytes, 0);
	return 0;
}

static void many_need_no_lock_and_move_in_order(void **unused)
{
	uint64_t length = 0;

	for (int i = 0; i < OBJECTS; i++)
		add(i);
	for (int i = 0; i < OBJECTS; i += 2)
		assert_true(destroy(i));
	assert_int_equal(locks, 0);
	assert_false(deferred_has(&verbs[0], OBJECT_MR));
	assert_true(deferred_has(&verbs[OBJECTS - 1], OBJECT_MR));
	deferred_stop();
	registry_for_each(object, &context->members[OBJECT_MR]) {
		const struct ev_mr *mr = &((struct tracked_resource *)object)->mr;

		assert_int_equal(mr->length, length += 2);
		assert_int_equal(mr->mr, object->id);
	}
	assert_int_equal(length, OBJECTS);
	assert_int_equal(registry_pinned_bytes, OBJECTS / 2 * (OBJECTS / 2 + 1));
}

static void recording_starts_during_destroy(void **unused)
{
	struct deferred_entry *entries[3];
	const struct tracked_object *newer;
	struct ev_mr mr;

	for (int i = 0; i < 3; i++) {
		add(i);
		entries[i] = deferred_begin_destroy(&verbs[i], OBJECT_MR, &mr, sizeof(mr));
	}
	/* The provider has freed this one, and given its address to another. */
	add(2);
	deferred_stop();
	assert_int_equal(count_members(), 4);
	end_destroy(entries[0], true);
	end_destroy(entries[1], false);
	end_destroy(entries[2], true);
	assert_int_equal(count_members(), 2);
	assert_non_null(registry_find(&verbs[1], OBJECT_MR));
	newer = registry_find(&verbs[2], OBJECT_MR);
	assert_true(newer && newer->id == mr.mr + 1);
}

static void failed_destroy_and_reused_address(void **unused)
{
	struct ev_mr mr;

	add(0);
	end_destroy(deferred_begin_destroy(&verbs[0], OBJECT_MR, &mr, sizeof(mr)), false);
	assert_true(deferred_has(&verbs[0], OBJECT_MR));
	add(0);
	assert_int_equal(registry_pinned_bytes, 1);
	assert_true(destroy(0));
	assert_false(destroy(0));
}

static void closing_takes_only_its_own(void **unused)
{
	struct tracked_context *first = context;

	add(0);
	context = registry_add(NULL, &contexts[1], OBJECT_CONTEXT);
	add(1);
	registry_close_context(context);
	context = first;
	assert_true(deferred_has(&verbs[0], OBJECT_MR));
	assert_false(destroy(1));
}

static atomic_int handled, mistakes;
static atomic_bool done;
static pthread_barrier_t all_have_index;
static _Thread_local int own_index;
static _Thread_local sigjmp_buf way_out;

static void churn(int index)
{
	add(index);
	mistakes += !destroy(index);
}

static void churn_in_handler(int signal)
{
	churn(THREADS + 1 + own_index);
	handled++;
}

static void *churn_until_done(void *index)
{
	own_index = (int)(uintptr_t)index;
	pthread_barrier_wait(&all_have_index);
	while (!done)
		churn(own_index);
	return NULL;
}

static void interrupt_every(long microseconds, void (*handler)(int))
{
	const struct timeval period = { .tv_usec = microseconds };

	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

static void threads_handlers_and_recordings(void **unused)
{
	pthread_t threads[THREADS];

	own_index = THREADS;
	pthread_barrier_init(&all_have_index, NULL, THREADS + 1);
	for (uintptr_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, churn_until_done, (void *)i), 0);
	pthread_barrier_wait(&all_have_index);
	interrupt_every(100, churn_in_handler);
	for (int round = 0; round < 100 || handled < 100; round++) {
		core_lock();
		deferred_stop();
		deferred_resume();
		core_unlock();
	}
	interrupt_every(0, SIG_IGN);
	done = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	deferred_stop();
	assert_int_equal(mistakes, 0);
	assert_int_equal(count_members(), 0);
}

static void jump_out(int signal)
{
	siglongjmp(way_out, 1);
}

/* Each jump may leave one object behind, and its bytes counted. So this comes last. */
static void handler_never_returns(void **unused)
{
	static volatile int jumps;

	open_context(NULL);
	if (sigsetjmp(way_out, true))
		jumps++;
	if (jumps < 100) {
		signal(SIGALRM, jump_out);
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50 }, NULL);
		for (;;)
			churn(jumps);
	}
	deferred_stop();
	assert_int_equal(mistakes, 0);
	assert_true(count_members() <= jumps);
	churn(0);
	assert_int_equal(mistakes, 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)
	const struct CMUnitTest tests[] = {
		TEST(recording_starts_during_destroy),	   TEST(failed_destroy_and_reused_address),
		TEST(closing_takes_only_its_own),	   TEST(threads_handlers_and_recordings),
		TEST(many_need_no_lock_and_move_in_order), cmocka_unit_test(handler_never_returns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
