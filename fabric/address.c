// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "fabric/address.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

int parse_guid(const char *text, uint64_t *guid, struct error *error)
{
	bool prefixed = !strncasecmp(text, "0x", 2);
	const char *next = text + 2 * prefixed;
	int digits = 0;

	*guid = 0;
	for (; isxdigit((unsigned char)*next) && digits < 16; digits++) {
		*guid = *guid << 4 | (*next <= '9' ? *next - '0' : (*next | 0x20) - 'a' + 10);
		next++;
		next += !prefixed && digits % 2 && digits < 15 && *next == ':';
	}
	/* Without 0x, fewer digits might be meant as decimal. */
	if (*next || !*guid || (!prefixed && digits != 16))
		return error_set(error, "'%.80s' is not a GUID, such as 0x0002c90300000010", text);
	return 0;
}

int parse_path(const char *text, struct path *path, struct error *error)
{
	char *next = (char *)text + 1;
	bool valid = text[0] == '0';

	path->hops = 0;
	while (valid && *next) {
		unsigned long port = 0;

		if (*next == ',' && isdigit((unsigned char)next[1]))
			port = strtoul(next + 1, &next, 10);
		valid = port && port < 255 && path->hops < MAX_HOPS;
		if (valid)
			path->ports[path->hops++] = port;
	}
	if (valid)
		return 0;
	return error_set(
		error,
		"'%.200s' is not a directed route: 0 and up to %d ports from 1 to 254, such as 0,1,3",
		text, MAX_HOPS);
}
