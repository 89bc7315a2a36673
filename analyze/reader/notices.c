// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/notices.h"

#include <stdarg.h>
#include <stdio.h>

void notices_add(struct notices *notices, enum reader_notice_kind kind, const char *format, ...)
{
	struct reader_notice *added;
	struct map_key key;
	va_list arguments;
	const char *other;
	char *text;
	int length;

	notices->incomplete |= kind != READER_NO_VERBS_EVENTS;
	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return;
	for (key = MAP_KEY(map_hash_text(text), 0); (other = map_get(&notices->texts, key));
	     key.low++) {
		if (!strcmp(other, text)) {
			free(text);
			return;
		}
	}
	added = array_add(&notices->list);
	if (!added) {
		free(text);
		return;
	}
	*added = (struct reader_notice){ kind, text };
	map_put(&notices->texts, key, text);
}

void notices_free(struct notices *notices)
{
	array_for_each(&notices->list, notice)
		free((char *)notice->text);
	free(notices->list.items);
	map_clear(&notices->texts, NULL);
}
