// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The traces are written into a temporary folder, which is renamed once they are whole. */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "render/export/ctf_writer.h"
#include "render/export/export.h"
#include "util/cleanup.h"
#include "util/tree.h"

struct copy {
	const struct export_job *job;
	struct ctf_writer *writer;
	struct error *error;
};

static int on_event(void *data, const struct event *event)
{
	const struct copy *copy = data;
	struct event restated;

	/* An export has no batches, so a reader that does not know their format need not refuse it.
	 */
	if (event->type == EV_STATE_PROCESS &&
	    event->as.state_process.format > EV_FORMAT_UNPACKED) {
		restated = (struct event){ event->time, event->source, event->type,
					   .as.state_process = event->as.state_process };
		restated.as.state_process.format = EV_FORMAT_UNPACKED;
		event = &restated;
	}
	return -ctf_writer_add_event(copy->writer, event, copy->error);
}

static int on_gap(void *data, const struct event_gap *gap)
{
	const struct copy *copy = data;

	return -ctf_writer_add_gap(copy->writer, gap, copy->error);
}

static void on_progress(void *data, double fraction)
{
	export_progress(((struct copy *)data)->job, fraction);
}

static int copy_events(struct copy *copy)
{
	struct reader *reader = copy->job->reader;

	for (uint32_t host = 0; host < reader_host_count(reader); host++) {
		bool records[EV_TYPES];

		for (int type = 0; type < EV_TYPES; type++)
			records[type] = type != EV_BATCH && reader_host_records(reader, host, type);
		if (ctf_writer_add_host(copy->writer, reader_host_name(reader, host), records,
					copy->error))
			return -1;
	}
	if (reader_run(reader, READER_ALL,
		       &(struct reader_visitor){ on_event, on_gap, on_progress, copy },
		       copy->error))
		return -1;
	for (uint32_t host = 0; host < reader_host_count(reader); host++)
		ctf_writer_pass_time(copy->writer, host, reader_host_end(reader, host));
	return 0;
}

static int write_traces(const struct export_job *job, const char *folder, struct error *error)
{
	struct copy copy = { job, ctf_writer_open(folder, error), error };

	if (!copy.writer)
		return -1;
	if (!copy_events(&copy))
		return ctf_writer_close(copy.writer, error);
	ctf_writer_abandon(copy.writer);
	return -1;
}

static int check_unused(const char *path, struct error *error)
{
	DIR *folder = opendir(path);
	int entries = 0;

	if (!folder)
		return errno == ENOENT ? 0 : error_errno(error, "cannot use %s as a folder", path);
	while (entries <= 2 && readdir(folder))
		entries++;
	closedir(folder);
	return entries > 2 ? error_set(error, "%s is not empty; name a new folder", path) : 0;
}

int export_ctf(const struct export_job *job, const char *path, struct error *error)
{
	char target[PATH_MAX], temporary[PATH_MAX + 16];
	struct cleanup cleanup = { .path = temporary };
	size_t length = strlen(path);
	int result = 0;

	if (check_unused(path, error))
		return -1;
	while (length > 1 && path[length - 1] == '/')
		length--;
	if (!realpath(path, target))
		snprintf(target, sizeof(target), "%.*s", (int)length, path);
	snprintf(temporary, sizeof(temporary), "%s.part-XXXXXX", target);
	cleanup_hold();
	if (mkdtemp(temporary))
		cleanup_add(&cleanup);
	else
		result = error_errno(error, "cannot create %s", path);
	cleanup_release();
	if (result)
		return result;
	if (write_traces(job, temporary, error))
		result = error_wrap(error, "cannot export to %s", path);
	else if (reader_totals(job->reader)->events && rename(temporary, target))
		result = error_errno(error, "cannot create %s", path);
	tree_remove(temporary);
	cleanup_forget(&cleanup);
	return result;
}
