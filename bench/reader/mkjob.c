// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Writes the traces of job.h's made-up job, one for each host, into a folder that exists:
 *
 *	mkjob [OPTION...] FOLDER
 *
 *	-r RANKS	(16)
 *	-p RANKS	on each host (8)
 *	-q QPS		of each rank (64)
 *	-s STEPS	each of which is eight records on every QP (10)
 *	-f FAULT	slow, hung or dead
 *	-h HOST		write only that host's, counting from 0
 *	-e		ordinary events, not packed ones
 */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/reader/job.h"
#include "render/export/ctf_writer.h"
#include "tests/reader/batches.h"
#include "util/map.h"

#define BATCH_AGE ((int64_t)(10 * NS_PER_MS))

struct batch {
	struct event event;
	struct batch_maker maker;
};

struct recording {
	struct ctf_writer *writer;
	bool packed;
	struct map batches; /* by source and thread */
	int64_t time;
	int64_t flushed;
};

static struct error error;

static void check(int result)
{
	if (result)
		errx(2, "%s", error.text);
}

static void flush(struct recording *recording, struct batch *batch)
{
	struct ev_batch *header = &batch->event.as.batch;

	if (!header->count)
		return;
	header->counter1 = header->clock1 = batch->event.time = recording->time;
	batch_finish(&batch->maker, &batch->event);
	check(ctf_writer_add_event(recording->writer, &batch->event, &error));
	header->first += header->count;
	header->count = 0;
}

static void pack(struct recording *recording, const struct event *event, uint32_t thread)
{
	struct batch *batch = map_obtain(&recording->batches, MAP_KEY(event->source->index, thread),
					 sizeof(*batch));
	struct ev_batch *header;

	if (!batch)
		errx(2, "out of memory");
	header = &batch->event.as.batch;
	if (!header->count) {
		batch->event.type = EV_BATCH;
		batch->event.source = event->source;
		header->tid = event->source->pid * JOB_THREADS + thread;
		header->counter0 = header->clock0 = event->time - 1;
	}
	if (batch_add(&batch->maker, header, 2, event->time, event->type, &event->as))
		flush(recording, batch);
}

static void record(void *data, const struct event *event, uint32_t thread)
{
	struct recording *recording = data;

	if (!event || event->time - recording->flushed > BATCH_AGE) {
		map_for_each(&recording->batches, entry)
			flush(recording, entry->value);
		recording->flushed = recording->time;
	}
	if (!event) {
		check(ctf_writer_close(recording->writer, &error));
		return;
	}
	recording->time = event->time;
	if (recording->packed && ev_infos[event->type].class == EV_CLASS_DATA)
		pack(recording, event, thread);
	else
		check(ctf_writer_add_event(recording->writer, event, &error));
}

static void write_host(const struct job *job, uint32_t host, const char *folder, bool packed)
{
	struct recording recording = { ctf_writer_open(folder, &error), packed };
	bool records[EV_TYPES];

	check(!recording.writer);
	memset(records, true, sizeof(records));
	records[EV_BATCH] = packed;
	check(ctf_writer_add_host(recording.writer, job_host_name(host), records, &error));
	job_play(job, host, 1, record, &recording);
	map_clear(&recording.batches, free);
}

static enum job_fault fault_named(const char *name)
{
	static const char *const names[] = { "none", "slow", "hung", "dead" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return i;
	errx(2, "there is no fault '%s'", name);
}

int main(int argc, char **argv)
{
	struct job job = { .ranks = 16, .ranks_per_host = 8, .qps = 64, .steps = 10 };
	long only = -1;
	bool packed = true;
	int option;

	while ((option = getopt(argc, argv, "r:p:q:s:f:h:e")) != -1 && option != '?') {
		long number = optarg ? strtol(optarg, NULL, 0) : 0;

		if (option == 'r')
			job.ranks = number;
		else if (option == 'p')
			job.ranks_per_host = number;
		else if (option == 'q')
			job.qps = number;
		else if (option == 's')
			job.steps = number;
		else if (option == 'f' && optarg)
			job.fault = fault_named(optarg);
		else if (option == 'h')
			only = number;
		else
			packed = false;
	}
	if (option != -1 || optind != argc - 1 || job.ranks < 2 || !job.ranks_per_host ||
	    job.qps % 2)
		errx(2,
		     "usage: mkjob [-r RANKS] [-p RANKS] [-q EVEN] [-s STEPS] [-f FAULT] [-h HOST] [-e] FOLDER");
	for (uint32_t host = 0; host * job.ranks_per_host < job.ranks; host++)
		if (only < 0 || host == only)
			write_host(&job, host, argv[optind], packed);
	return 0;
}
