// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/notices.h"

#include <stdarg.h>
#include <stdio.h>

void notices_add(struct notices *notices, enum reader_notice_kind kind, const char *format, ...)
{
	struct reader_notice *added;
	va_list arguments;
	char *text;
	int length;

	notices->incomplete |= kind != READER_NO_VERBS_EVENTS;
	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return;
	array_for_each(&notices->list, notice) {
		if (!strcmp(notice->text, text)) {
			free(text);
			return;
		}
	}
	added = array_add(&notices->list);
	if (added)
		*added = (struct reader_notice){ kind, text };
	else
		free(text);
}

void notices_free(struct notices *notices)
{
	array_for_each(&notices->list, notice)
		free((char *)notice->text);
	free(notices->list.items);
}
