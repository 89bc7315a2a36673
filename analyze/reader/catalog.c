// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/reader/streams.h"

/* A folder with a file named metadata. */
struct folder {
	char *path;
	size_t trace;
};

struct builder {
	struct catalog *catalog;
	struct sources *sources;
	struct notices *notices;
	ARRAY(struct folder) folders;
	struct map visited; /* folders, by device and inode */
	size_t found; /* traces below the current path, readable or not */
	struct error problem; /* why the latest unreadable thing was so */
};

static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

static void note_problem(struct builder *builder)
{
	notices_add(builder->notices, READER_DAMAGED, "%s", builder->problem.text);
}

static struct catalog_trace *same_recording(struct catalog *catalog,
					    const struct metadata *metadata)
{
	array_for_each(&catalog->traces, trace)
		if (!strcmp(trace->metadata.uuid, metadata->uuid) &&
		    !strcmp(trace->metadata.host, metadata->host))
			return trace;
	return NULL;
}

/* Takes over `metadata`. That of a later chunk repeats the earlier ones', and may add to it. */
static int add_folder(struct builder *builder, const char *path, struct metadata *metadata)
{
	struct catalog *catalog = builder->catalog;
	struct catalog_trace *trace =
		same_recording(catalog, metadata) ?: array_add(&catalog->traces);
	struct folder *folder = trace ? array_add(&builder->folders) : NULL;

	if (!folder || !(folder->path = strdup(path))) {
		metadata_free(metadata);
		return -1;
	}
	folder->trace = trace - catalog->traces.items;
	if (trace->path && strlen(trace->metadata.text) >= strlen(metadata->text)) {
		metadata_free(metadata);
		return 0;
	}
	metadata_free(&trace->metadata);
	trace->metadata = *metadata;
	free(trace->path);
	trace->path = strdup(path);
	return trace->path ? 0 : -1;
}

static int visit_folder(struct builder *builder, const FTSENT *entry)
{
	struct map_key key = MAP_KEY(entry->fts_statp->st_dev, entry->fts_statp->st_ino);
	struct metadata metadata;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/metadata", entry->fts_path);
	if (!is_file(path))
		return 0;
	builder->found++;
	if (map_get(&builder->visited, key))
		return 0;
	if (!map_put(&builder->visited, key, builder))
		return -1;
	if (metadata_read(path, &metadata, &builder->problem)) {
		note_problem(builder);
		return 0;
	}
	if (metadata.truncated)
		notices_add(builder->notices, READER_TRUNCATED, "%s is truncated", path);
	return add_folder(builder, entry->fts_path, &metadata);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static int walk(struct builder *builder, char *root, struct error *error)
{
	FTS *tree = fts_open((char *[]){ root, NULL }, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	bool barred = false;
	const FTSENT *entry;
	int result = 0;

	if (!tree)
		return error_errno(error, "cannot read %s", root);
	builder->found = 0;
	while (!result && (entry = fts_read(tree))) {
		if (entry->fts_info == FTS_D && visit_folder(builder, entry)) {
			result = error_set(error, "out of memory");
		} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
			errno = entry->fts_errno;
			error_errno(&builder->problem, "cannot read %s", entry->fts_path);
			note_problem(builder);
			barred = true;
		}
	}
	fts_close(tree);
	if (result || builder->found)
		return result;
	if (barred)
		return error_set(error, "%s", builder->problem.text);
	return error_set(error, "%s is not a trace: no file named metadata is in it or below it",
			 root);
}

static int search(struct builder *builder, const char *path, struct error *error)
{
	struct stat status;
	char *root;
	int result;

	if (stat(path, &status))
		return error_errno(error, "cannot read %s", path);
	if (!S_ISDIR(status.st_mode))
		return error_set(error, "%s is not a trace: a trace is a folder", path);
	root = strdup(path);
	if (!root)
		return error_set(error, "out of memory");
	for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
		root[--length] = '\0';
	result = walk(builder, root, error);
	free(root);
	return result;
}

static int may_be_stream(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "metadata") != 0;
}

static int scan_folder(struct builder *builder, const struct folder *folder)
{
	struct catalog_trace *trace = &builder->catalog->traces.items[folder->trace];
	struct dirent **entries;
	int count, result = 0;

	if (!trace->metadata.channels.count)
		return 0;
	count = scandir(folder->path, &entries, may_be_stream, versionsort);
	if (count < 0) {
		error_errno(&builder->problem, "cannot read %s", folder->path);
		note_problem(builder);
		return 0;
	}
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", folder->path, entries[i]->d_name);
		if (!result && is_file(path))
			result = streams_add_file(trace, path, builder->notices);
		free(entries[i]);
	}
	free(entries);
	return result;
}

/*
 * Each recording measures the monotonic clock against the date anew. Those of one boot share that
 * clock, so one measurement keeps their events in their true order.
 */
static void share_clock(const struct catalog *catalog, struct catalog_trace *trace)
{
	struct trace_clock *clock = &trace->metadata.clock;

	for (const struct catalog_trace *other = catalog->traces.items; other < trace; other++) {
		if (other->metadata.channels.count && other->host_index == trace->host_index &&
		    clock->uuid[0] && !strcmp(other->metadata.clock.uuid, clock->uuid)) {
			clock->offset = other->metadata.clock.offset;
			return;
		}
	}
}

static int finish_trace(struct builder *builder, struct catalog_trace *trace)
{
	int index;

	if (!trace->metadata.channels.count)
		return 0;
	index = sources_host(builder->sources, trace->metadata.host);
	if (index < 0)
		return -1;
	trace->host_index = index;
	for (int type = 0; type < EV_TYPES; type++)
		builder->sources->hosts.items[index].records[type] |= trace->metadata.records[type];
	share_clock(builder->catalog, trace);
	return streams_finish(trace);
}

static int build(struct builder *builder, const char *const *paths, size_t count,
		 struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (search(builder, paths[i], error))
			return -1;
	if (!builder->catalog->traces.count)
		return error_set(error, "%s", count ? builder->problem.text : "no trace was named");
	array_for_each(&builder->folders, folder)
		if (scan_folder(builder, folder))
			return error_set(error, "out of memory");
	array_for_each(&builder->catalog->traces, trace)
		if (finish_trace(builder, trace))
			return error_set(error, "out of memory");
	return 0;
}

int catalog_build(struct catalog *catalog, const char *const *paths, size_t count,
		  struct sources *sources, struct notices *notices, struct error *error)
{
	struct builder builder = { catalog, sources, notices };
	int result = build(&builder, paths, count, error);

	array_for_each(&builder.folders, folder)
		free(folder->path);
	free(builder.folders.items);
	map_clear(&builder.visited, NULL);
	return result;
}

void catalog_free(struct catalog *catalog)
{
	array_for_each(&catalog->traces, trace) {
		streams_free(trace);
		metadata_free(&trace->metadata);
		free(trace->path);
	}
	free(catalog->traces.items);
}
