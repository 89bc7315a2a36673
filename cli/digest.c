// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibvtrace digest: reduces traces, where they lie, to small files that `report` and `diff` join. */
#include "analyze/digest/digest.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/reader/event_file.h"
#include "cli/digest_share.h"
#include "cli/options.h"
#include "cli/traces.h"
#include "util/cleanup.h"
#include "util/map.h"
#include "util/paths.h"
#include "util/rank.h"

static const char *output;
static uint64_t detail = DIGEST_DEFAULT_DETAIL;

static const struct cli_option options[] = {
	{ "output", 'o', "PATH", "a file, or - for standard output; under a launcher, a folder",
	  .text = &output, .not_empty = true },
	{ "keep", 0, "N", "keep a process whole if it has up to N requests and the like (2048)",
	  .number = &detail, .max = UINT32_MAX },
	CLI_JOBS_OPTION,
	{},
};

static int write_digest(struct reader *reader, const struct trace_group *group, const char *path,
			struct error *error)
{
	char host[HOST_NAME_MAX + 1] = "";
	const struct digest_options how = { detail, host, (const char *const *)group->paths.items,
					    group->paths.count, cli_progress };
	struct outfile file;
	int result;

	gethostname(host, sizeof(host) - 1);
	if (cli_open_output(&file, path, error))
		return -1;
	result = digest_write(reader, &how, file.stream, error);
	if (!result && reader_totals(reader)->events)
		return outfile_commit(&file, error);
	outfile_discard(&file);
	return result ? error_wrap(error, "cannot make %s", path) : 0;
}

/* The same traces get the same name from every process that sees them, and other traces another. */
static int name_digest(char path[PATH_MAX], const struct trace_group *group,
		       const struct reader *reader, struct error *error)
{
	char name[128];
	uint64_t hash = 0;
	int length;

	array_for_each(&group->paths, trace)
		hash = hash * 31 + map_hash_text(*trace);
	for (uint32_t i = 0; i < reader_host_count(reader); i++)
		hash = hash * 31 + map_hash_text(reader_host_name(reader, i));
	if (group->rank >= 0)
		snprintf(name, sizeof(name), "rank-%d", group->rank);
	else
		snprintf(name, sizeof(name), "%.64s-%08" PRIx32,
			 reader_host_count(reader) ? reader_host_name(reader, 0) : "host",
			 (uint32_t)(hash ^ hash >> 32));
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '-';
	length = snprintf(path, PATH_MAX, "%s/%s" DIGEST_SUFFIX, output, name);
	return length < PATH_MAX - 32 ? 0 :
					error_set(error, "the output folder's name is too long");
}

/* A host's ranks all see its trace. While one of them reduces it, the others need not. */
static int write_unless_begun(struct reader *reader, const struct trace_group *group,
			      const char *path, bool *begun, struct error *error)
{
	char lock[PATH_MAX + 8];
	struct cleanup cleanup = { .path = lock };
	int fd, result = 0;

	snprintf(lock, sizeof(lock), "%s.lock", path);
	cleanup_hold();
	fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	*begun = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
	if (!*begun)
		cleanup_add(&cleanup);
	cleanup_release();
	if (!*begun) {
		result = write_digest(reader, group, path, error);
		unlink(lock);
		cleanup_forget(&cleanup);
	}
	if (fd >= 0)
		close(fd);
	return result;
}

static int reduce(struct reader *reader, const struct trace_group *group, bool into_folder,
		  bool *begun, struct error *error)
{
	char path[PATH_MAX];

	if (reader_digest_count(reader))
		return error_set(error,
				 "%s is a digest already; give it to report beside the others",
				 reader_digest_path(reader, 0));
	if (!into_folder)
		return write_digest(reader, group, output, error);
	if (name_digest(path, group, reader, error))
		return -1;
	if (group->rank < 0)
		return write_unless_begun(reader, group, path, begun, error);
	return write_digest(reader, group, path, error);
}

/* A launcher ends all ranks when one fails, so a bad trace must not cost the others' digests. */
static int digest_group(const struct trace_group *group, bool into_folder, bool launched)
{
	struct error error;
	struct reader *reader =
		cli_open_traces(group->paths.items, (int)group->paths.count, &error);
	bool begun = false, failed = !reader || reduce(reader, group, into_folder, &begun, &error);
	int status = EXIT_DONE;

	cli_progress_end();
	if (failed)
		status = cli_fail(EXIT_USAGE, &error);
	else if (!begun)
		status = cli_reader_notices(reader);
	if (launched && (!failed || (!reader && group->rank >= 0)))
		status = EXIT_DONE;
	reader_close(reader);
	return status;
}

static bool names_folder(const char *path)
{
	struct stat status;

	return !outfile_is_stdout(path) &&
	       (path[strlen(path) - 1] == '/' || (!stat(path, &status) && S_ISDIR(status.st_mode)));
}

static int make_folder(struct error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", output);
	make_parents(path);
	if (mkdir(output, 0700) && (errno != EEXIST || !names_folder(output)))
		return error_errno(error, "cannot make the folder %s", output);
	return 0;
}

static int run(int count, char **traces)
{
	bool launched = rank_from_environment() >= 0, into_folder;
	struct digest_share share = {};
	int status = EXIT_DONE;
	struct error error;

	if (!output)
		return usage_error("give -o PATH");
	if (!count)
		return usage_error("name a trace to reduce");
	if (outfile_is_stdout(output) && launched && rank_world_size() != 1)
		return usage_error(
			"under a launcher, -o names a folder for all the ranks' digests");
	if (outfile_is_stdout(output) && isatty(STDOUT_FILENO))
		return usage_error("a digest is not text; send it to a file or a pipe");
	into_folder = !outfile_is_stdout(output) && (launched || names_folder(output));
	for (int i = 0; !status && i < count; i++)
		if ((into_folder ? share_add : share_add_whole)(&share, traces[i], &error))
			status = cli_fail(EXIT_USAGE, &error);
	if (!status && into_folder && make_folder(&error))
		status = cli_fail(EXIT_USAGE, &error);
	for (size_t i = 0, groups = status ? 0 : share.groups.count; i < groups; i++) {
		int outcome = digest_group(&share.groups.items[i], into_folder, launched);

		status = status == EXIT_USAGE ? status : outcome ?: status;
	}
	share_clear(&share);
	return status;
}

const struct command command_digest = {
	.name = "digest",
	.summary = "reduce traces, where they lie, to small files for report and diff",
	.usage = "Usage: ibvtrace digest -o PATH TRACE...\n"
		 "\n"
		 "Reduce traces to their objects, figures, waits and the detail around failures.\n"
		 "Under srun or mpirun, the ranks divide the traces among them.\n",
	.options = options,
	.run = run,
};
