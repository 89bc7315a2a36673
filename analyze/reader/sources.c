// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/sources.h"

#include <sys/param.h>

const char *sources_name(struct sources *sources, const char *text)
{
	struct map_key key = MAP_KEY(map_hash_text(text), 0);
	char *name;

	for (; (name = map_get(&sources->names, key)); key.low++)
		if (!strcmp(name, text))
			return name;
	name = strdup(text);
	if (name && map_put(&sources->names, key, name))
		return name;
	free(name);
	return NULL;
}

int sources_host(struct sources *sources, const char *name)
{
	const char *kept = sources_name(sources, name);
	struct map_key key = MAP_KEY(0, (uintptr_t)kept);
	int *number = kept ? map_obtain(&sources->host_numbers, key, sizeof(*number)) : NULL;
	struct source_host *added;

	if (!number || *number)
		return number ? *number - 1 : -1;
	added = array_add(&sources->hosts);
	if (!added)
		return -1;
	added->name = kept;
	*number = sources->hosts.count;
	return *number - 1;
}

int64_t sources_host_end(const struct source_host *host)
{
	struct time_correction correction = sources_correction(host, 0);

	return host->machine.end ? MAX(time_corrected(&correction, host->machine.end), 0) : 0;
}

int64_t sources_end(const struct sources *sources)
{
	int64_t end = 0;

	array_for_each(&sources->hosts, host)
		end = MAX(end, sources_host_end(host));
	return end;
}

const struct event_source *sources_get(struct sources *sources, const struct event_source *like)
{
	struct map_key key =
		MAP_KEY((uint64_t)like->host_index << 32 | like->pid, map_hash_text(like->device));
	struct event_source *source, **listed;
	const char *device;

	for (; (source = map_get(&sources->by_key, key)); key.low++)
		if (source->provider == like->provider && source->pid_ns == like->pid_ns &&
		    !strcmp(source->device, like->device))
			return source;
	device = sources_name(sources, like->device);
	listed = device ? array_add(&sources->list) : NULL;
	if (!listed)
		return NULL;
	*listed = source = map_obtain(&sources->by_key, key, sizeof(*source));
	if (!source) {
		sources->list.count--;
		return NULL;
	}
	*source = *like;
	source->host = sources->hosts.items[like->host_index].name;
	source->device = device;
	source->index = sources->list.count - 1;
	return source;
}

void sources_free(struct sources *sources)
{
	map_clear(&sources->names, free);
	map_clear(&sources->by_key, free);
	map_clear(&sources->host_numbers, free);
	map_clear(&sources->boots, free);
	map_clear(&sources->latest_boots, NULL);
	free(sources->hosts.items);
	free(sources->list.items);
}
