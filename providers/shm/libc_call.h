/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a function of ours takes the place of one of libc's, and passes a call on. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#include "util/macros.h"

/*
 * Begins the definition of our `name`, in which next_NAME() is the function that it displaces.
 *
 * Ours has another name in C, since libc's headers rename some of these functions, define others
 * inline, and promise the compiler that no path is NULL. The displaced one is looked up at load
 * time, because dlsym() is not safe in a signal handler and forgets a pending dlerror(). A call
 * from an earlier constructor looks it up for itself.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and parameter lists */
#define LIBC_CALL(type, name, parameters)                             \
	EXPORT type our_##name parameters __asm__(#name);             \
	static __typeof__(&our_##name) next_##name(void)              \
	{                                                             \
		static _Atomic(void *) next;                          \
                                                                      \
		if (unlikely(!next))                                  \
			next = dlsym(RTLD_NEXT, #name);               \
		return next;                                          \
	}                                                             \
	__attribute__((constructor)) static void look_up_##name(void) \
	{                                                             \
		if (!next_##name())                                   \
			dlerror();                                    \
	}                                                             \
	type our_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */
