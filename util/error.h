/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A failure's cause, carried upward as text. Libraries fill it in; only cli/ prints it. */
#pragma once

#include "util/macros.h"

struct error {
	char text[1024];
};

/* Each of these returns -1, so that `return error_set(...)` ends a failing function. */
int error_set(struct error *error, const char *format, ...) PRINTF(2);
/* Appends ": " and the text of errno. */
int error_errno(struct error *error, const char *format, ...) PRINTF(2);
/* Puts context and ": " before the cause that is already there. */
int error_wrap(struct error *error, const char *format, ...) PRINTF(2);
