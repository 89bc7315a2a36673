/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "abi/data_ops.h"

/*
 * Puts `wrapper` in the place of a handler, which it finds in `inner`. A check that is seldom
 * wanted thus costs the handlers nothing. Other threads may be reading `inner`, and either value is
 * right.
 */
#define WRAP_HANDLER(handlers, inner, op, wrapper)                                       \
	do {                                                                             \
		if ((inner).op != (handlers)->op)                                        \
			__atomic_store_n(&(inner).op, (handlers)->op, __ATOMIC_SEQ_CST); \
		(handlers)->op = (wrapper);                                              \
	} while (0)
