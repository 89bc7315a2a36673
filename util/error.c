// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int compose(struct error *error, const char *cause, const char *format, va_list args)
{
	int saved = errno;
	size_t used;

	vsnprintf(error->text, sizeof(error->text), format, args);
	used = strlen(error->text);
	if (cause)
		snprintf(error->text + used, sizeof(error->text) - used, ": %.1000s", cause);
	errno = saved;
	return -1;
}

int error_set(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(error, NULL, format, args);
	va_end(args);
	return -1;
}

int error_errno(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(error, strerror(errno), format, args);
	va_end(args);
	return -1;
}

int error_wrap(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list args;

	va_start(args, format);
	compose(error, cause.text, format, args);
	va_end(args);
	return -1;
}
