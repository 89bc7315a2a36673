/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A program's own stages, for `ibvtrace profile` and `ibvtrace record`. See ibvtrace-stage(3).
 *
 *	static struct ibvtrace_stage parse = IBVTRACE_STAGE_INIT("parse");
 *
 *	uint64_t begun = ibvtrace_stage_begin(&parse);
 *	...
 *	ibvtrace_stage_end(&parse, begun);
 *
 * Build with `pkg-config --cflags --libs ibvtrace-stage`, or define IBVTRACE_STAGES_OFF to compile
 * the stages out. While nobody is looking, each call is a load and a branch. All are thread safe
 * and keep errno.
 */
#ifndef IBVTRACE_STAGE_H
#define IBVTRACE_STAGE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stages of one name are one stage. The members are the library's. */
struct ibvtrace_stage {
	const char *name;
	uint64_t started __attribute__((aligned(8)));
	uint32_t id;
	uint32_t reserved[3];
};

/* clang-format off */
#define IBVTRACE_STAGE_INIT(name) { (name), 0, 0, { 0, 0, 0 } }
/* clang-format on */

/* For the inline functions below. */
#pragma GCC visibility push(default)
extern int ibvtrace_stages_wanted;
uint64_t ibvtrace_stage_begin_wanted(struct ibvtrace_stage *stage);
void ibvtrace_stage_end_wanted(struct ibvtrace_stage *stage, uint64_t begun);
#pragma GCC visibility pop

#ifdef IBVTRACE_STAGES_OFF
#define IBVTRACE_STAGE_IF(condition) if (0)
#else
#define IBVTRACE_STAGE_IF(condition) if (__builtin_expect((condition) != 0, 0))
#endif

/*
 * Begins one pass through a stage, and returns a token for ibvtrace_stage_end(), or 0 if nobody
 * is looking. Any number of passes may be open, and any thread may end one.
 */
static __inline__ uint64_t ibvtrace_stage_begin(struct ibvtrace_stage *stage)
{
	IBVTRACE_STAGE_IF(__atomic_load_n(&ibvtrace_stages_wanted, __ATOMIC_RELAXED))
	{
		return ibvtrace_stage_begin_wanted(stage);
	}
	return 0;
}

/* Does nothing with a token of 0. A pass that is never ended is not counted. */
static __inline__ void ibvtrace_stage_end(struct ibvtrace_stage *stage, uint64_t begun)
{
	IBVTRACE_STAGE_IF(begun)
	{
		ibvtrace_stage_end_wanted(stage, begun);
	}
}

/* Where no token can be carried along, the stage keeps one. A second start replaces the first. */
static __inline__ void ibvtrace_stage_start(struct ibvtrace_stage *stage)
{
	IBVTRACE_STAGE_IF(__atomic_load_n(&ibvtrace_stages_wanted, __ATOMIC_RELAXED))
	{
		__atomic_store_n(&stage->started, ibvtrace_stage_begin_wanted(stage),
				 __ATOMIC_RELAXED);
	}
}

/* Ends the pass of the latest start, from any thread. Does nothing if that has ended. */
static __inline__ void ibvtrace_stage_stop(struct ibvtrace_stage *stage)
{
	IBVTRACE_STAGE_IF(__atomic_load_n(&stage->started, __ATOMIC_RELAXED))
	{
		ibvtrace_stage_end(stage,
				   __atomic_exchange_n(&stage->started, 0, __ATOMIC_RELAXED));
	}
}

#undef IBVTRACE_STAGE_IF

#ifdef __cplusplus
}
#endif

#endif
