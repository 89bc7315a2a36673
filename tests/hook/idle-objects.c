// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Makes and destroys MRs and AHs over the mock mlx5, for idle.sh and bench/overhead.
 *
 *	idle-objects SCENARIO
 */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/hook/steps.h"
#include "tests/mock/rig.h"

#define MANY 1000
#define THREADS 2

static struct rig rig;
static struct ibv_mr *mrs[MANY];
static struct ibv_ah *ahs[MANY];

/* It shows in strace's output. */
static void begin_part(const char *name)
{
	MUST(write(-1, name, strlen(name)) < 0);
}

static struct ibv_mr *make_mr(size_t length)
{
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, rig.buffer, length, IBV_ACCESS_LOCAL_WRITE);

	MUST(mr);
	return mr;
}

static struct ibv_ah *make_ah(uint16_t dlid)
{
	struct ibv_ah_attr attr = rig.self;
	struct ibv_ah *ah;

	attr.dlid = dlid;
	ah = ibv_create_ah(rig.pd, &attr);
	MUST(ah);
	return ah;
}

static void make_many(void)
{
	for (int i = 0; i < MANY; i++) {
		mrs[i] = make_mr(i + 1);
		ahs[i] = make_ah(i + 1);
	}
}

static void destroy_one(int i)
{
	MUST(!ibv_dereg_mr(mrs[i]) && !ibv_destroy_ah(ahs[i]));
}

static void parts(void)
{
	rig_open(&rig, NULL);
	begin_part("mr");
	for (int i = 0; i < MANY; i++)
		MUST(!ibv_dereg_mr(make_mr(64)));
	begin_part("ah");
	for (int i = 0; i < MANY; i++)
		MUST(!ibv_destroy_ah(make_ah(1)));
	begin_part("many");
	make_many();
	for (int i = 0; i < MANY; i++)
		destroy_one(i);
	begin_part("end");
}

static void open_device(void)
{
	rig_open(&rig, NULL);
}

/* Until the recording has taken effect. */
static void *churn(void *unused)
{
	while (is_providers(__atomic_load_n(&rig.context->ops.post_send, __ATOMIC_RELAXED))) {
		struct ibv_mr *mr = make_mr(MANY + 1);

		usleep(3000);
		MUST(!ibv_dereg_mr(mr));
	}
	return NULL;
}

/* The session "session" starts when only the odd ones are left, and while others come and go. */
static void recorded_late(void)
{
	pthread_t threads[THREADS];
	struct rig closed;

	rig_open(&closed, NULL);
	rig_open(&rig, NULL);
	make_many();
	for (int i = 1; i < MANY; i += 2)
		destroy_one(i);
	MUST(!ibv_close_device(closed.context));
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_create(&threads[i], NULL, churn, NULL));
	shell("lttng -q start session");
	wait_armed(&rig.context->ops.post_send, true);
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_join(threads[i], NULL));
	/* lttng-ust answers only once it has written its own state dump. */
	shell("lttng list --userspace >/dev/null");
	for (int i = 0; i < MANY; i += 2)
		destroy_one(i);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "open", open_device },
		{ "parts", parts },
		{ "recorded-late", recorded_late },
		{},
	};

	return run_scenario(scenarios, argc, argv);
}
