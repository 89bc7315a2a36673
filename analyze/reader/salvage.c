// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/salvage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/events/packed.h"

/* A batch's own fields as the tracer writes them. Before them come `pid`, `pid_ns` and `dev`. */
struct written_batch {
	uint64_t first, counter0, clock0, counter1, clock1;
	uint32_t tid, count;
	uint8_t nesting;
	char records[1];
	uint16_t skip, slots;
	uint64_t check;
	char deltas[];
} __attribute__((packed));

static const char *path_of(const struct catalog_stream *stream, const struct packet *packet)
{
	if (stream->partial_of)
		return stream->partial_of->path;
	array_for_each(&stream->files, file)
		array_for_each(&file->packets, listed)
			if (listed == packet)
				return file->path;
	return NULL;
}

void salvage_begin(struct salvage *salvage, const struct catalog_stream *stream,
		   const struct packet *packet, uint64_t after)
{
	const char *path = path_of(stream, packet);
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	ssize_t size;

	free(salvage->bytes);
	*salvage = (struct salvage){ .after = after, .until = packet->end };
	if (fd < 0)
		return;
	salvage->bytes = malloc(packet->content);
	size = salvage->bytes ? pread(fd, salvage->bytes, packet->content, (off_t)packet->offset) :
				0;
	salvage->size = size > 0 ? size : 0;
	close(fd);
}

/* Only the check can tell where the device's name begins. */
static bool take_source(struct salvage *salvage)
{
	const char *end = (const char *)salvage->bytes + salvage->at - 1;
	uint32_t process[2];

	for (size_t length = 1; length < EV_STRING_SIZE && length + sizeof(process) < salvage->at;
	     length++) {
		const char *name = end - length;

		if (*end || !*name)
			break;
		memcpy(process, name - sizeof(process), sizeof(process));
		salvage->like = (struct event_source){ .device = name,
						       .pid = process[0],
						       .pid_ns = process[1] };
		if (salvage->batch.check ==
		    packed_check(&salvage->batch, process[0], process[1], name))
			return true;
	}
	return false;
}

static bool take_batch(struct salvage *salvage)
{
	const struct written_batch *found = (const void *)(salvage->bytes + salvage->at);
	size_t room = salvage->size - salvage->at - sizeof(*found);

	if (found->clock1 <= salvage->after || found->clock1 > salvage->until || found->records[0])
		return false;
	salvage->batch = (struct ev_batch){
		found->first,
		found->counter0,
		found->clock0,
		found->counter1,
		found->clock1,
		found->tid,
		found->count,
		found->nesting,
		.skip = found->skip,
		.slots = found->slots,
		.check = found->check,
		.deltas = { found->deltas, strnlen(found->deltas, MIN(room, PACKED_ESCAPED_ROOM)) },
	};
	return salvage->at && take_source(salvage);
}

bool salvage_next(struct salvage *salvage)
{
	for (; salvage->at + sizeof(struct written_batch) < salvage->size; salvage->at++) {
		if (take_batch(salvage)) {
			salvage->at += sizeof(struct written_batch) + salvage->batch.deltas.size;
			return true;
		}
	}
	free(salvage->bytes);
	*salvage = (struct salvage){};
	return false;
}

const struct event_source *salvage_source(const struct salvage *salvage,
					  const struct sources *sources, uint32_t host_index)
{
	array_for_each(&sources->list, listed) {
		const struct event_source *source = *listed;

		if (source->host_index == host_index && source->pid == salvage->like.pid &&
		    source->pid_ns == salvage->like.pid_ns &&
		    !strcmp(source->device, salvage->like.device))
			return source;
	}
	return NULL;
}
