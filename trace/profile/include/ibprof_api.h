/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The interface of libibprof, as ibverbs-trace provides it. See libibprof(7). Link with -libprof.
 * All functions are thread safe.
 */
#ifndef IBPROF_API_H
#define IBPROF_API_H

#ifdef __cplusplus
extern "C" {
#endif

/* Only IBV and USER have figures. Updates for the others are ignored. */
enum {
	IBPROF_MODULE_IBV = 0,
	IBPROF_MODULE_HCOL = 1,
	IBPROF_MODULE_MXM = 2,
	IBPROF_MODULE_PMIX = 3,
	IBPROF_MODULE_SHMEM = 4,
	IBPROF_MODULE_USER = 5,
	IBPROF_MODULE_INVALID = 6
};

/* Seconds since the epoch. */
double ibprof_timestamp(void);

/* Counts a call that took `seconds`. In IBPROF_MODULE_USER, `call` is an interval's id. */
void ibprof_update(int module, int call, double seconds);

/* The same, where `failures` is NULL or points to an int64_t for the table's "fail" column. */
void ibprof_update_ex(int module, int call, double seconds, void *failures);

/* The first name given to an id is copied and kept. Starting an open interval does nothing. */
void ibprof_interval_start(int id, const char *name);

/* Ends the calling thread's interval; or another thread's, if this one never starts that id. */
void ibprof_interval_end(int id);

/* Prints the table, and counts from zero again. */
void ibprof_dump(void);

#ifdef __cplusplus
}
#endif

#endif
