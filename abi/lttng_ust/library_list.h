/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps lttng-ust from reading every library's file until a recording wants to know of them. */
#pragma once

/* `tracer` is an address in liblttng-ust, which has not yet started. */
void library_list_put_off(const void *tracer);
