// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Builds the catalog in four steps. It walks the paths, and then reads the metadata of each folder
 * that has some; folders with one UUID and host are one trace. It checks each trace's packet layout
 * on a file. It scans every stream file's packet headers (streams.c). Last, it gives each trace its
 * host.
 *
 * What cannot be read becomes a notice. Only a lack of memory or descriptors, or a path with no
 * trace, is an error.
 */
#include "analyze/reader/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "analyze/reader/event_file.h"
#include "analyze/reader/event_input.h"
#include "analyze/reader/fallback.h"
#include "analyze/reader/graph.h"
#include "analyze/reader/parts.h"
#include "analyze/reader/shortage.h"
#include "analyze/reader/streams.h"

/* The shares of the progress bar at which the first two steps end. */
#define WALKED 0.1
#define SKIMMED 0.7

#define UNREADABLE SIZE_MAX

struct trace_folder {
	char *path;
	size_t trace; /* UNREADABLE until its metadata has been read */
};

struct catalog_builder {
	struct catalog *catalog;
	struct sources *sources;
	struct notices *notices;
	const struct reader_options *options;
	ARRAY(struct trace_folder) folders;
	struct map visited; /* folders and digests, by device and inode */
	struct map by_uuid; /* the first folder of each trace */
	double progress;
	size_t found; /* traces and digests below the current path, readable or not */
	struct error *error;
	struct error problem; /* why the latest unreadable thing was so */
};

static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

/* Something could not be read, for the reason in errno. Returns -1 if the machine is at fault. */
static int note_problem(struct catalog_builder *builder)
{
	if (is_shortage(errno))
		return error_set(builder->error, "%s", builder->problem.text);
	notices_add(builder->notices, READER_DAMAGED, "%s", builder->problem.text);
	return 0;
}

static void show_progress(struct catalog_builder *builder, double fraction)
{
	builder->progress = fraction;
	reader_options_progress(builder->options, "Opening", fraction);
}

/* The trace of an earlier folder of the same recording, else a new one, else NULL. */
static struct catalog_trace *trace_of(struct catalog_builder *builder, struct trace_folder *folder,
				      const struct metadata *metadata)
{
	struct map_key key =
		MAP_KEY(map_hash_text(metadata->uuid), map_hash_text(metadata->host ?: ""));
	const struct trace_folder *earlier = map_get(&builder->by_uuid, key);
	struct catalog *catalog = builder->catalog;
	struct catalog_trace *trace;

	if (earlier)
		return &catalog->traces.items[earlier->trace];
	if (metadata->uuid[0] && !map_put(&builder->by_uuid, key, folder))
		return NULL;
	trace = array_add(&catalog->traces);
	if (trace)
		trace->number = catalog->traces.count - 1;
	return trace;
}

/* Takes over `metadata`. That of a later chunk repeats the earlier ones', and may add to it. */
static int add_folder(struct catalog_builder *builder, struct trace_folder *folder,
		      struct metadata *metadata)
{
	struct catalog_trace *trace = trace_of(builder, folder, metadata);

	if (!trace) {
		metadata_free(metadata);
		return -1;
	}
	folder->trace = trace->number;
	if (trace->path && trace->metadata.text_size >= metadata->text_size) {
		metadata_free(metadata);
		return 0;
	}
	metadata_free(&trace->metadata);
	trace->metadata = *metadata;
	free(trace->path);
	trace->path = strdup(folder->path);
	return trace->path ? 0 : -1;
}

static int is_index(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return suffix && !strcmp(suffix, ".idx");
}

/*
 * Counts the streams of a folder that LTTng's indexes say have packets. With a trace, notes those
 * whose files are gone, as after an unfinished copy.
 */
static int check_indexes(struct catalog_builder *builder, const char *folder,
			 struct catalog_trace *trace)
{
	struct dirent **entries = NULL;
	char path[PATH_MAX];
	int count, indexed = 0;

	snprintf(path, sizeof(path), "%s/index", folder);
	count = scandir(path, &entries, is_index, versionsort);
	for (int i = 0; i < count; i++) {
		*strrchr(entries[i]->d_name, '.') = '\0';
		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		free(entries[i]);
		if (!stream_file_indexed_packets(path))
			continue;
		indexed++;
		if (trace && !is_file(path)) {
			notices_add(builder->notices, READER_TRUNCATED, "%s is missing", path);
			trace->lost_stream = true;
		}
	}
	free(entries);
	return indexed;
}

static int may_be_stream(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "metadata") != 0;
}

/*
 * Calls `visit` for each file of a folder that may be a stream, until it returns other than 0.
 * Returns that value, or -1 with errno set and `problem` filled in if the folder cannot be listed.
 */
static int for_each_file(struct catalog_builder *builder, const char *folder,
			 int (*visit)(struct catalog_builder *, const char *path,
				      struct catalog_trace *),
			 struct catalog_trace *trace)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, may_be_stream, versionsort), result = 0;

	if (count < 0)
		return error_errno(&builder->problem, "cannot read %s", folder);
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", folder, entries[i]->d_name);
		if (!result && is_file(path))
			result = visit(builder, path, trace);
		free(entries[i]);
	}
	free(entries);
	return result;
}

static int try_metadata(struct catalog_builder *builder, const char *path,
			struct catalog_trace *trace)
{
	return fallback_read_metadata(trace, path, &builder->problem);
}

/* Fills in unfamiliar metadata. Returns 0, or -1 as metadata_read() does. */
static int ask_library(struct catalog_builder *builder, char *folder, struct metadata *metadata)
{
	struct catalog_trace trace = { folder, *metadata };
	int result;

	error_set(&builder->problem, "%s is damaged and cannot be read: it has no stream", folder);
	result = for_each_file(builder, folder, try_metadata, &trace);
	*metadata = trace.metadata;
	if (result > 0)
		return 0;
	metadata_free(metadata);
	/* Whatever keeps the library from being asked is the machine's fault. */
	errno = result ? ENOMEM : 0;
	return -1;
}

static int refuse_ctf2(const char *folder, struct error *error)
{
	return error_set(
		error,
		"%s is in CTF 2, which takes babeltrace 2.1 or later, and this machine has %u.%u; "
		"read it where that is installed, or record with `ibvtrace record` or "
		"`lttng create --trace-format=ctf-1.8`",
		folder, bt_version_get_major(), bt_version_get_minor());
}

static int read_metadata(struct catalog_builder *builder, struct trace_folder *folder)
{
	struct metadata metadata;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/metadata", folder->path);
	if (metadata_read(path, &metadata, &builder->problem) ||
	    (metadata.unfamiliar && ask_library(builder, folder->path, &metadata)))
		return note_problem(builder);
	if (metadata.ctf2 && metadata.channels.count && !graph_reads_ctf2()) {
		metadata_free(&metadata);
		return refuse_ctf2(folder->path, builder->error);
	}
	if (metadata.truncated)
		notices_add(builder->notices, READER_TRUNCATED, "%s is truncated", path);
	if (add_folder(builder, folder, &metadata))
		return error_set(builder->error, "out of memory");
	return 0;
}

/* Lists a trace's folder or a digest, unless it has been found before. */
static int add_found(struct catalog_builder *builder, const char *path, const struct stat *status)
{
	struct map_key key = MAP_KEY(status->st_dev, status->st_ino);
	struct trace_folder *folder;
	char **copy = NULL;

	builder->found++;
	show_progress(builder, builder->progress);
	if (map_get(&builder->visited, key))
		return 0;
	if (!S_ISDIR(status->st_mode)) {
		copy = array_add(&builder->catalog->digests);
	} else if ((folder = array_add(&builder->folders))) {
		folder->trace = UNREADABLE;
		copy = &folder->path;
	}
	if (!copy || !(*copy = strdup(path)) || !map_put(&builder->visited, key, builder))
		return error_set(builder->error, "out of memory");
	return 0;
}

static bool has_digest_suffix(const char *path)
{
	return !fnmatch("*" DIGEST_SUFFIX, path, 0);
}

static bool is_digest(const char *path)
{
	return has_digest_suffix(path) || input_has_magic(path);
}

/* `fts_number` marks a trace's folder and those below it, whose files are not opened here. */
static int visit_folder(struct catalog_builder *builder, FTSENT *entry)
{
	char path[PATH_MAX];
	bool is_trace;

	snprintf(path, sizeof(path), "%s/metadata", entry->fts_path);
	is_trace = is_file(path) || check_indexes(builder, entry->fts_path, NULL);
	entry->fts_number = is_trace || (entry->fts_level && entry->fts_parent->fts_number);
	return is_trace ? add_found(builder, entry->fts_path, entry->fts_statp) : 0;
}

/* A digest that is still being written ends in .tmp. */
static int visit_file(struct catalog_builder *builder, const FTSENT *entry)
{
	if (entry->fts_parent->fts_number || !fnmatch("*.tmp", entry->fts_name, 0) ||
	    !is_digest(entry->fts_path))
		return 0;
	return add_found(builder, entry->fts_path, entry->fts_statp);
}

/* Why the entry cannot be read, as a value of errno; 0 if it can be, or is of no interest. */
static int trouble_with(const FTSENT *entry)
{
	if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
		return entry->fts_errno;
	if ((entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS) &&
	    has_digest_suffix(entry->fts_name))
		return entry->fts_info == FTS_NS ? entry->fts_errno : ENOENT;
	return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static int walk(struct catalog_builder *builder, char *root, struct error *error)
{
	FTS *tree = fts_open((char *[]){ root, NULL }, FTS_LOGICAL | FTS_NOCHDIR, by_name);
	bool barred = false;
	FTSENT *entry;
	int result = 0;

	if (!tree)
		return error_errno(error, "cannot read %s", root);
	builder->found = 0;
	while (!result && (entry = fts_read(tree))) {
		if (entry->fts_info == FTS_D) {
			result = visit_folder(builder, entry);
		} else if (entry->fts_info == FTS_F) {
			result = visit_file(builder, entry);
		} else if (trouble_with(entry)) {
			errno = trouble_with(entry);
			error_errno(&builder->problem, "cannot read %s", entry->fts_path);
			result = note_problem(builder);
			barred = true;
		}
	}
	/* At the end of the tree, fts_read() clears errno. */
	if (!result && errno)
		result = error_errno(error, "cannot read %s", root);
	fts_close(tree);
	if (result || builder->found || builder->options->may_be_empty)
		return result;
	if (barred)
		return error_set(error, "%s", builder->problem.text);
	return error_set(error,
			 "%s is not a trace: no digest or file named metadata is in it or below it",
			 root);
}

static int refuse_file(const char *path, struct error *error)
{
	static const struct {
		const char *pattern, *command;
	} archives[] = {
		{ "*.tar", "tar -xf" },	 { "*.tar.*", "tar -xf" }, { "*.t[gbx]z", "tar -xf" },
		{ "*.tbz2", "tar -xf" }, { "*.tzst", "tar -xf" },  { "*.zip", "unzip" },
		{ "*.7z", "7z x" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(archives); i++)
		if (!fnmatch(archives[i].pattern, basename(path), FNM_CASEFOLD))
			return error_set(
				error,
				"%s is an archive, and a trace is a folder; unpack it with `%s`, and name the folder",
				path, archives[i].command);
	return error_set(error, "%s is not a trace, which is a folder, nor the file of a digest",
			 path);
}

static int search(struct catalog_builder *builder, const char *path, struct error *error)
{
	struct stat status;
	char *root;
	int result;

	if (stat(path, &status))
		return error_errno(error, "cannot read %s", path);
	if (S_ISREG(status.st_mode) && is_digest(path))
		return add_found(builder, path, &status);
	if (!S_ISDIR(status.st_mode))
		return refuse_file(path, error);
	root = strdup(path);
	if (!root)
		return error_set(error, "out of memory");
	for (size_t length = strlen(root); length > 1 && root[length - 1] == '/';)
		root[--length] = '\0';
	result = walk(builder, root, error);
	free(root);
	return result;
}

static int try_layout(struct catalog_builder *builder, const char *path,
		      struct catalog_trace *trace)
{
	return stream_file_fits(path, &trace->metadata);
}

static int try_library(struct catalog_builder *builder, const char *path,
		       struct catalog_trace *trace)
{
	struct stream_file file;
	bool sound;

	if (fallback_list_packets(trace, path, &file, &builder->problem))
		return -1;
	sound = file.packets.count;
	stream_file_free(&file);
	return sound;
}

/*
 * If no file has the packet layout that we expect, but the library can read one, then we have
 * misjudged the layout and the trace is not damaged.
 */
static int check_layout(struct catalog_builder *builder, struct catalog_trace *trace)
{
	int result;

	if (!trace->metadata.channels.count || trace->metadata.layout == PACKETS_UNKNOWN ||
	    for_each_file(builder, trace->path, try_layout, trace))
		return 0;
	result = for_each_file(builder, trace->path, try_library, trace);
	if (result > 0)
		trace->metadata.layout = PACKETS_UNKNOWN;
	return result < 0 ? error_set(builder->error, "%s", builder->problem.text) : 0;
}

static int add_file(struct catalog_builder *builder, const char *path, struct catalog_trace *trace)
{
	return streams_add_file(trace, path, builder->notices, builder->error) ? 1 : 0;
}

static int scan_folder(struct catalog_builder *builder, const struct trace_folder *folder)
{
	struct catalog_trace *trace;
	int result;

	if (folder->trace == UNREADABLE)
		return 0;
	trace = &builder->catalog->traces.items[folder->trace];
	if (!trace->metadata.channels.count)
		return 0;
	result = for_each_file(builder, folder->path, add_file, trace);
	if (result)
		return result < 0 ? note_problem(builder) : -1;
	check_indexes(builder, folder->path, trace);
	return 0;
}

static int finish_trace(struct catalog_builder *builder, struct catalog_trace *trace)
{
	struct trace_clock *clock = &trace->metadata.clock;
	struct recorded_machine machine = { trace->metadata.host, clock->uuid, clock->offset };
	int64_t shift;
	int index;

	if (!trace->metadata.channels.count)
		return 0;
	if (streams_finish(trace))
		return -1;
	if (trace->end) {
		machine.begin = trace_clock_time(clock, trace->begin);
		machine.end = trace_clock_time(clock, trace->end);
	}
	index = sources_add_machine(builder->sources, machine, trace->metadata.records, &shift);
	if (index < 0)
		return -1;
	trace->host_index = index;
	clock->offset = (int64_t)((uint64_t)clock->offset + shift);
	return 0;
}

/* For a step that goes through the folders, and fills the bar between two shares. */
static void show_folder(struct catalog_builder *builder, const struct trace_folder *folder,
			double from, double to)
{
	show_progress(builder, from + (to - from) * (double)(folder - builder->folders.items) /
					       (double)builder->folders.count);
}

static int build(struct catalog_builder *builder, const char *const *paths, size_t count,
		 struct error *error)
{
	struct catalog *catalog = builder->catalog;

	for (size_t i = 0; i < count; i++) {
		show_progress(builder, WALKED * (double)i / (double)count);
		if (search(builder, paths[i], error))
			return -1;
	}
	array_for_each(&builder->folders, folder) {
		show_folder(builder, folder, WALKED, SKIMMED);
		if (read_metadata(builder, folder))
			return -1;
	}
	if (!catalog->traces.count && !catalog->digests.count && !builder->options->may_be_empty)
		return error_set(error, "%s", count ? builder->problem.text : "no trace was named");
	array_for_each(&catalog->traces, trace)
		if (check_layout(builder, trace))
			return -1;
	array_for_each(&builder->folders, folder) {
		show_folder(builder, folder, SKIMMED, 1);
		if (scan_folder(builder, folder))
			return -1;
	}
	array_for_each(&catalog->traces, trace)
		if (finish_trace(builder, trace))
			return error_set(error, "out of memory");
	return parts_divide(catalog) ? error_set(error, "out of memory") : 0;
}

int catalog_build(struct catalog *catalog, const char *const *paths, size_t count,
		  const struct reader_options *options, struct sources *sources,
		  struct notices *notices, struct error *error)
{
	struct catalog_builder builder = { catalog, sources, notices, options, .error = error };
	int result = build(&builder, paths, count, error);

	array_for_each(&builder.folders, folder)
		free(folder->path);
	free(builder.folders.items);
	map_clear(&builder.visited, NULL);
	map_clear(&builder.by_uuid, NULL);
	return result;
}

void catalog_free(struct catalog *catalog)
{
	array_for_each(&catalog->traces, trace) {
		streams_free(trace);
		metadata_free(&trace->metadata);
		free(trace->path);
	}
	array_for_each(&catalog->digests, path)
		free(*path);
	free(catalog->traces.items);
	free(catalog->digests.items);
	map_clear(&catalog->processes, NULL);
}
