// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Prints a line for each event: its name, and then each field as NAME:TYPE. */
#include <stdio.h>

#include "format/events/events.h"

#define SCALAR_NAME(type, c_type, array) #type,
#define ENUM_NAME(type) #type,

int main(void)
{
	static const char *const types[] = { EV_SCALARS(SCALAR_NAME) EV_ENUMS(ENUM_NAME) };
	struct ev_field fields[EV_MAX_FIELDS];

	for (enum ev_type type = 0; type < EV_TYPES; type++) {
		int count = ev_fields(type, fields);

		/* No trace has those, and trace-format.md describes them. */
		if (ev_infos[type].class == EV_CLASS_DIGEST)
			continue;
		printf("%s", ev_infos[type].name);
		for (int i = 0; i < count; i++)
			printf(" %s:%s", fields[i].name, types[fields[i].type]);
		putchar('\n');
	}
	return 0;
}
