// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Decides which host a recording is of. */
#include <stdio.h>
#include <sys/param.h>

#include "analyze/reader/sources.h"

/* One run of a machine's kernel, as far as its recordings show it. */
struct boot {
	struct recorded_machine machine;
	struct boot *next; /* of those with the same host name */
	size_t position; /* in that list, from its end and from 1 */
	size_t number; /* the N of NAME#N */
	uint32_t host_index;
};

static void widen(struct recorded_machine *machine, const struct recorded_machine *other,
		  int64_t shift)
{
	int64_t begin = (int64_t)((uint64_t)other->begin + shift);

	if (!other->end)
		return;
	machine->begin = machine->end ? MIN(machine->begin, begin) : begin;
	machine->end = MAX(machine->end, (int64_t)((uint64_t)other->end + shift));
}

/* Boots that overlap in time cannot be of one machine. Returns 0 when out of memory. */
static size_t lowest_free_number(const struct boot *others, const struct recorded_machine *machine)
{
	bool *taken = calloc((others ? others->position : 0) + 2, sizeof(*taken));
	size_t number = 1;

	if (!taken)
		return 0;
	for (const struct boot *other = others; other; other = other->next)
		taken[other->number] |=
			machine->begin < other->machine.end && other->machine.begin < machine->end;
	while (taken[number])
		number++;
	free(taken);
	return number;
}

static int numbered_host(struct sources *sources, const char *name, size_t number)
{
	char *numbered;
	int index;

	if (number == 1)
		return sources_host(sources, name);
	if (asprintf(&numbered, "%s#%zu", name, number) < 0)
		return -1;
	index = sources_host(sources, numbered);
	free(numbered);
	return index;
}

static struct boot *find_boot(struct sources *sources, const struct recorded_machine *machine)
{
	struct map_key name = MAP_KEY((uintptr_t)machine->name, 0);
	struct boot *others = map_get(&sources->latest_boots, name);
	struct boot *boot = map_obtain(&sources->boots,
				       MAP_KEY(name.high, (uintptr_t)machine->boot), sizeof(*boot));
	int index;

	if (!boot || boot->number)
		return boot;
	*boot = (struct boot){ *machine, others, others ? others->position + 1 : 1,
			       lowest_free_number(others, machine) };
	index = boot->number ? numbered_host(sources, machine->name, boot->number) : -1;
	boot->host_index = index;
	return index >= 0 && map_put(&sources->latest_boots, name, boot) ? boot : NULL;
}

int sources_add_machine(struct sources *sources, struct recorded_machine machine,
			const bool *records, int64_t *shift)
{
	struct source_host *host;
	struct boot *boot = NULL;
	int index;

	*shift = 0;
	machine.name = sources_name(sources, machine.name);
	machine.boot = sources_name(sources, machine.boot);
	if (!machine.name || !machine.boot ||
	    (*machine.boot && !(boot = find_boot(sources, &machine))))
		return -1;
	index = boot ? (int)boot->host_index : sources_host(sources, machine.name);
	if (index < 0)
		return -1;
	/*
	 * Each recording measures the monotonic clock against the date anew. Those of one boot
	 * share that clock, so one measurement keeps their events in their true order.
	 */
	if (boot) {
		*shift = (int64_t)((uint64_t)boot->machine.offset - machine.offset);
		widen(&boot->machine, &machine, *shift);
	}
	host = &sources->hosts.items[index];
	if (!host->machine.name) {
		host->machine = machine;
	} else if (host->machine.boot != machine.boot) {
		host->machine.name = host->name;
		host->machine.boot = "";
	}
	widen(&host->machine, &machine, *shift);
	for (int type = 0; type < EV_TYPES; type++)
		host->records[type] |= records[type];
	return index;
}
