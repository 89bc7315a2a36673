/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The reference event: a bare tracepoint with the shape of upstream's post_send. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "bench/overhead/reference.h"

#if !defined(BENCH_REFERENCE_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_REFERENCE_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, reference,
	LTTNG_UST_TP_ARGS(const char *, dev, uint32_t, qp, const char *, opcode, uint32_t, bytes),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_string(dev, dev)
		lttng_ust_field_integer(uint32_t, qp, qp)
		lttng_ust_field_string(opcode, opcode)
		lttng_ust_field_integer(uint32_t, bytes, bytes)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
