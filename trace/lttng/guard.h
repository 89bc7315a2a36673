/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps lttng-ust away from descriptor numbers that have become the program's. */
#pragma once

#include <stdbool.h>

/* `tracer` is an address in liblttng-ust. Once `intact` says no, its calls reach no descriptor. */
void guard_descriptors(const void *tracer, bool (*intact)(void));
