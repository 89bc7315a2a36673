// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/spool.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyze/reader/parts.h"

/* DECODING_MEMORY has room for no more. */
#define MOST_WORKERS 48
/* A decoder takes parts up to this cost, and less as the work runs out. */
#define MOST_NS_PER_DECODER (500 * NS_PER_MS)
/* The merge holds a block of each part. Larger ones are quicker, and shrink more. */
#define ALL_BLOCKS_BYTES (16U << 20)
#define LEAST_BLOCK_BYTES (4U << 10)
#define MOST_BLOCK_BYTES (64U << 10)

struct spooled_part {
	struct event_input input; /* its `size` is 0 until it is decoded */
	size_t traces; /* that it had then */
	struct notices notices;
};

struct spool_worker {
	struct decoder_child child;
	int fd;
	size_t first; /* of the parts that its decoder has */
	size_t end;
	size_t part; /* the current one */
	uint64_t memory;
	double fraction;
};

struct spool_filling {
	const struct spool_request *request;
	struct error *error;
	size_t count; /* of these two, most of which are empty */
	struct catalog *catalogs;
	struct spooled_part *parts;
	size_t block_size;
	struct spool_worker *workers;
	size_t worker_count;

	uint64_t memory; /* of those that are running */
	double work;
	double work_done;
};

static double work_of(const struct spool_filling *filling, size_t part)
{
	struct decoding_cost cost = parts_cost(&filling->catalogs[part]);

	return (double)(cost.library_ns + cost.packed_ns) + 1;
}

static bool is_empty(const struct spool_filling *filling, size_t part)
{
	return !filling->catalogs[part].traces.count;
}

static bool needs_decoding(const struct spool_filling *filling, size_t part)
{
	return !is_empty(filling, part) && !filling->parts[part].input.size;
}

static void begin_part(struct spool_filling *filling, struct spool_worker *worker, uint64_t base)
{
	filling->parts[worker->part].input = (struct event_input){ .fd = worker->fd, .base = base };
	worker->fraction = 0;
}

static int start_worker(struct spool_filling *filling, struct spool_worker *worker)
{
	const struct spool_request *request = filling->request;
	struct spool_job job = {
		{ &filling->catalogs[worker->part], .sources = request->context->sources,
		  .classes = request->classes },
		&filling->catalogs[worker->end],
		worker->fd,
		filling->block_size,
	};
	off_t end = lseek(worker->fd, 0, SEEK_END);

	if (end < 0)
		return error_errno(filling->error, SPOOL_UNWRITABLE);
	/* An earlier decoder may have found damage. */
	for (size_t i = worker->part; i < worker->end; i++)
		array_for_each(&filling->catalogs[i].traces, trace)
			*trace = request->catalog->traces.items[trace->number];
	worker->first = worker->part;
	worker->child.tempdir.small = work_of(filling, worker->part) * 4 < MOST_NS_PER_DECODER;
	begin_part(filling, worker, end);
	return child_start(&worker->child, &job.decoder, spool_decoder_main, filling->error);
}

static int finish_part(struct spool_filling *filling, struct spool_worker *worker, uint64_t end)
{
	const struct catalog *catalog = &filling->catalogs[worker->part];
	struct spooled_part *part = &filling->parts[worker->part];

	filling->work_done += work_of(filling, worker->part);
	part->traces = catalog->traces.count;
	part->input.size = end - part->input.base;
	if (input_load(&part->input, worker->fd, filling->request->context, filling->error))
		return -1;
	array_for_each(&part->input.tracks, track)
		track->host_index = catalog->traces.items->host_index;
	while (++worker->part < worker->end && is_empty(filling, worker->part))
		;
	if (worker->part < worker->end) {
		begin_part(filling, worker, end);
	} else {
		child_stop(&worker->child);
		filling->memory -= worker->memory;
	}
	return 0;
}

/*
 * As in a direct pass, a new decoder leaves out the call that failed. It begins the part anew. Only
 * a decoder's first part is blamed, as an earlier one may have harmed the library's memory.
 */
static int replace_worker(struct spool_filling *filling, struct spool_worker *worker)
{
	struct spooled_part *part = &filling->parts[worker->part];

	if (worker->part == worker->first &&
	    !child_skip_failed_call(&worker->child, filling->request->catalog, &part->notices,
				    filling->error))
		return -1;
	child_stop(&worker->child);
	if (ftruncate(worker->fd, (off_t)part->input.base))
		return error_errno(filling->error, SPOOL_UNWRITABLE);
	return start_worker(filling, worker);
}

static int hear_worker(struct spool_filling *filling, struct spool_worker *worker)
{
	struct spooled_part *part = &filling->parts[worker->part];
	struct frame_queue *queue = &worker->child.queue;

	if (frame_queue_receive(queue, false) < 0)
		return child_explain_death(&worker->child, filling->error) ?
			       replace_worker(filling, worker) :
			       -1;
	for (const char *at = queue->at; at != queue->end;) {
		const struct frame *frame = (const struct frame *)at;

		at += frame->size;
		if (frame->kind == FRAME_PROGRESS) {
			worker->fraction = frame->progress.fraction;
			part->input.covered = frame->progress.covered;
		} else if (frame->kind == FRAME_NOTICE) {
			notices_add(&part->notices, frame->index, "%s", frame->text);
		} else if (frame->kind == FRAME_END) {
			return finish_part(filling, worker, frame->file_end);
		} else {
			error_set(filling->error, "%s", frame->text);
			return replace_worker(filling, worker);
		}
	}
	return 0;
}

static int hear_workers(struct spool_filling *filling)
{
	struct pollfd sockets[MOST_WORKERS];
	double done = filling->work_done;

	for (size_t i = 0; i < filling->worker_count; i++) {
		const struct spool_worker *worker = &filling->workers[i];

		sockets[i] = (struct pollfd){ worker->child.process.socket ?: -1, POLLIN };
		if (worker->child.process.pid)
			done += worker->fraction * work_of(filling, worker->part);
	}
	reader_options_progress(filling->request->options, "Decoding", done / filling->work);
	if (TEMP_FAILURE_RETRY(poll(sockets, filling->worker_count, -1)) < 0)
		return error_errno(filling->error, "cannot wait for the decoders");
	for (size_t i = 0; i < filling->worker_count; i++)
		if (sockets[i].revents && hear_worker(filling, &filling->workers[i]))
			return -1;
	return 0;
}

/* NULL if the part must wait. One that needs more than all the memory runs alone. */
static struct spool_worker *idle_worker(const struct spool_filling *filling, uint64_t memory)
{
	if (filling->memory && filling->memory + memory > DECODING_MEMORY)
		return NULL;
	for (size_t i = 0; i < filling->worker_count; i++)
		if (!filling->workers[i].child.process.pid)
			return &filling->workers[i];
	return NULL;
}

/* Where the parts end that one decoder takes, from `first` on. Also gives the memory for them. */
static size_t choose_parts(const struct spool_filling *filling, size_t first, uint64_t *memory)
{
	double left = (filling->work - filling->work_done) / (double)filling->worker_count;
	double work = 0;
	size_t end = first;

	for (*memory = 0; end < filling->count; end++) {
		if (is_empty(filling, end))
			continue;
		work += work_of(filling, end);
		if (end > first &&
		    (!needs_decoding(filling, end) || work > MIN(left / 4, MOST_NS_PER_DECODER)))
			break;
		*memory = MAX(*memory, parts_cost(&filling->catalogs[end]).memory);
	}
	return end;
}

static int decode_parts(struct spool_filling *filling)
{
	size_t parts = 1;

	for (size_t i = 0; i < filling->count; i++) {
		parts += !is_empty(filling, i);
		if (needs_decoding(filling, i))
			filling->work += work_of(filling, i);
	}
	filling->block_size =
		MIN(MAX(ALL_BLOCKS_BYTES / parts, LEAST_BLOCK_BYTES), MOST_BLOCK_BYTES);
	for (size_t first = 0, end; first < filling->count; first = end) {
		struct spool_worker *worker;
		uint64_t memory;

		end = first + 1;
		if (!needs_decoding(filling, first))
			continue;
		end = choose_parts(filling, first, &memory);
		while (!(worker = idle_worker(filling, memory)))
			if (hear_workers(filling))
				return -1;
		worker->part = first;
		worker->end = end;
		worker->memory = memory;
		filling->memory += memory;
		if (start_worker(filling, worker))
			return -1;
	}
	while (filling->memory)
		if (hear_workers(filling))
			return -1;
	return 0;
}

/* A part in which a process has batches, and the time that its traces cover. */
struct batch_holder {
	size_t part;
	int64_t begin;
	int64_t end;
};

typedef ARRAY(struct batch_holder) batch_holders_t;

static void free_holders(void *holders)
{
	free(((batch_holders_t *)holders)->items);
	free(holders);
}

static struct batch_holder holder_of(const struct catalog *part)
{
	struct batch_holder holder = { part->part, INT64_MAX };

	array_for_each(&part->traces, trace) {
		const struct trace_clock *clock = &trace->metadata.clock;

		if (!trace->metadata.records[EV_BATCH] || !trace->end)
			continue;
		holder.begin = MIN(holder.begin, trace_clock_time(clock, trace->begin));
		holder.end = MAX(holder.end, trace_clock_time(clock, trace->end));
	}
	return holder;
}

/* These return how many parts they joined, or -1 when out of memory. */

static int join_by_process(struct catalog *whole, batch_holders_t *holders,
			   struct batch_holder holder)
{
	struct batch_holder *added;
	int joined = 0;

	array_for_each(holders, other) {
		if (other->begin < holder.end && holder.begin < other->end &&
		    whole->traces.items[other->part].part !=
			    whole->traces.items[holder.part].part) {
			parts_join(whole, other->part, holder.part);
			joined++;
		}
	}
	added = array_add(holders);
	if (added)
		*added = holder;
	return added ? joined : -1;
}

/*
 * Two recordings of one process hold the same batches, and only one decoder of both can drop the
 * copies. Which processes a trace has is known only once it is decoded.
 */
static int join_parts(const struct spool_filling *filling)
{
	struct map processes = {};
	int joined = 0;

	for (size_t i = 0; i < filling->count && joined >= 0; i++) {
		const struct input_track *track = filling->parts[i].input.tracks.items;
		struct batch_holder holder = holder_of(&filling->catalogs[i]);

		if (!track || !holder.end)
			continue;
		for (size_t j = 0; j < track->sources.count && joined >= 0; j++) {
			const struct event_source *source = &track->sources.items[j];
			struct map_key key = MAP_KEY(
				(uint64_t)track->host_index << 32 | source->pid, source->pid_ns);
			batch_holders_t *holders;
			int more;

			if (!source_is_traced(source))
				continue;
			holders = map_obtain(&processes, key, sizeof(*holders));
			more = holders ?
				       join_by_process(filling->request->catalog, holders, holder) :
				       -1;
			joined = more < 0 ? -1 : joined + more;
		}
	}
	map_clear(&processes, free_holders);
	return joined;
}

/* Lists the parts anew, and forgets what was decoded of those that have changed. */
static int list_parts(struct spool_filling *filling)
{
	for (size_t i = 0; i < filling->count; i++)
		filling->catalogs[i].traces.count = 0;
	if (parts_list(filling->request->catalog, filling->catalogs))
		return error_set(filling->error, "out of memory");
	for (size_t i = 0; i < filling->count; i++) {
		if (filling->parts[i].traces == filling->catalogs[i].traces.count)
			continue;
		input_free(&filling->parts[i].input);
		filling->parts[i].input = (struct event_input){};
	}
	return 0;
}

static size_t count_workers(const struct reader_options *options)
{
	size_t count = options->jobs;
	struct rlimit files;
	cpu_set_t cpus;

	if (!count)
		count = sched_getaffinity(0, sizeof(cpus), &cpus) ? MOST_WORKERS : CPU_COUNT(&cpus);
	/* Each has a file and a socket, which the others inherit. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		count = MIN(count, MAX(files.rlim_cur / 16, 1));
	return MIN(count, MOST_WORKERS);
}

static int open_files(struct spool *spool, struct spool_filling *filling)
{
	for (size_t i = 0; i < filling->worker_count; i++) {
		int *fd = array_add(&spool->files);

		if (!fd)
			return error_set(filling->error, "out of memory");
		*fd = filling->workers[i].fd = tempdir_open_unnamed(filling->error);
		if (*fd < 0)
			return -1;
	}
	return 0;
}

/* In the parts' order, and not in the order in which they happened to end. */
static int collect(struct spool *spool, struct spool_filling *filling)
{
	for (struct spooled_part *part = filling->parts; part < filling->parts + filling->count;
	     part++) {
		struct event_input *input;

		array_for_each(&part->notices.list, notice)
			notices_add(filling->request->notices, notice->kind, "%s", notice->text);
		filling->request->notices->incomplete |= part->notices.incomplete;
		if (!part->input.size)
			continue;
		input = array_add(&spool->inputs);
		if (!input)
			return error_set(filling->error, "out of memory");
		*input = part->input;
		part->input = (struct event_input){};
	}
	return 0;
}

static int fill(struct spool *spool, struct spool_filling *filling)
{
	int joined;

	/* Each decoder would otherwise load the plug-in for itself. */
	if (!graph_ctf_plugin(filling->error) || open_files(spool, filling))
		return -1;
	do {
		if (list_parts(filling) || decode_parts(filling))
			return -1;
		joined = join_parts(filling);
	} while (joined > 0);
	return joined ? error_set(filling->error, "out of memory") : collect(spool, filling);
}

int spool_fill(struct spool *spool, const struct spool_request *request, struct error *error)
{
	size_t count = request->catalog->traces.count;
	size_t workers = MIN(count_workers(request->options), count);
	struct spool_filling filling = {
		request,
		error,
		count,
		calloc(count, sizeof(*filling.catalogs)),
		calloc(count, sizeof(*filling.parts)),
		.workers = calloc(workers, sizeof(*filling.workers)),
		.worker_count = workers,
	};
	bool ready = filling.catalogs && filling.parts && filling.workers;
	int result = ready ? fill(spool, &filling) : error_set(error, "out of memory");

	for (size_t i = 0; ready && i < workers; i++)
		child_stop(&filling.workers[i].child);
	for (size_t i = 0; ready && i < count; i++) {
		free(filling.catalogs[i].traces.items);
		input_free(&filling.parts[i].input);
		notices_free(&filling.parts[i].notices);
	}
	free(filling.catalogs);
	free(filling.parts);
	free(filling.workers);
	if (result)
		spool_clear(spool);
	else
		spool->classes = request->classes;
	return result;
}

void spool_clear(struct spool *spool)
{
	array_for_each(&spool->inputs, input)
		input_free(input);
	array_for_each(&spool->files, fd)
		if (*fd >= 0)
			close(*fd);
	free(spool->inputs.items);
	free(spool->files.items);
	*spool = (struct spool){};
}
