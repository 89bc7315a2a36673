// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibvtrace digest: reduces traces, where they lie, to small files that `report` and `diff` join. */
#include "analyze/digest/digest.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/param.h>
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

static char this_host[HOST_NAME_MAX + 1];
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

/* Of one digest, the worst last. */
enum outcome {
	OUTCOME_NOTHING,
	OUTCOME_WHOLE,
	OUTCOME_INCOMPLETE,
	OUTCOME_FAILED,
};

/* A trace that cannot be read has a digest which says so, or the report would not miss it. */
static bool is_worth_keeping(const struct reader *reader)
{
	return reader_totals(reader)->events || reader_incomplete(reader);
}

static int write_digest(struct reader *reader, const struct trace_group *group, const char *path,
			struct error *error)
{
	const struct digest_options how = { detail, this_host,
					    (const char *const *)group->paths.items,
					    group->paths.count, cli_progress };
	struct outfile file;
	int result;

	if (cli_open_output(&file, path, error))
		return -1;
	result = digest_write(reader, &how, file.stream, error);
	if (!result && is_worth_keeping(reader))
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
			 reader_host_count(reader) ? reader_host_name(reader, 0) : this_host,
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

/* Where the job has other hosts, this one may have had no part in it. */
static bool has_other_hosts(void)
{
	unsigned int world = rank_world_size();

	return rank_from_environment() >= 0 && (!world || rank_place_on_host().count != (int)world);
}

static enum outcome tell_outcome(const struct reader *reader, const struct trace_group *group)
{
	if (!is_worth_keeping(reader)) {
		log_message("%s on %s holds no verbs event, so it has no digest",
			    group->paths.items[0], this_host);
		return OUTCOME_NOTHING;
	}
	return cli_print_notices(reader) ? OUTCOME_INCOMPLETE : OUTCOME_WHOLE;
}

static enum outcome digest_group(const struct trace_group *group, bool into_folder)
{
	bool one_of_many = group->rank >= 0 || has_other_hosts(), begun = false;
	struct error error;
	struct reader *reader = (one_of_many ? cli_open_any_traces : cli_open_traces)(
		group->paths.items, (int)group->paths.count, &error);
	bool failed = !reader || reduce(reader, group, into_folder, &begun, &error);
	enum outcome outcome = OUTCOME_FAILED;

	cli_progress_end();
	if (failed)
		log_message("%s", error.text);
	else
		outcome = begun ? OUTCOME_WHOLE : tell_outcome(reader, group);
	reader_close(reader);
	return outcome;
}

/* A launcher ends all ranks when one fails, and a bad trace must not cost the others' digests. */
static int digest_share(const struct digest_share *share, bool into_folder, bool launched)
{
	enum outcome worst = OUTCOME_NOTHING;

	array_for_each(&share->groups, group) {
		enum outcome outcome = digest_group(group, into_folder);

		worst = MAX(worst, outcome);
	}
	if (worst == OUTCOME_FAILED || (worst == OUTCOME_NOTHING && !launched))
		return EXIT_USAGE;
	return worst == OUTCOME_INCOMPLETE && !launched ? EXIT_INCOMPLETE : EXIT_DONE;
}

static bool is_folder(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static int make_folder(struct error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", output);
	make_parents(path);
	if (mkdir(output, 0700) && (errno != EEXIST || !is_folder(output)))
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
	into_folder = !outfile_is_stdout(output) &&
		      (launched || is_folder(output) || output[strlen(output) - 1] == '/');
	gethostname(this_host, sizeof(this_host) - 1);
	for (int i = 0; !status && i < count; i++) {
		if (has_other_hosts() && access(traces[i], F_OK) && errno == ENOENT)
			log_message("%s has no %s, so it makes no digest of that", this_host,
				    traces[i]);
		else if ((into_folder ? share_add : share_add_whole)(&share, traces[i], &error))
			status = cli_fail(EXIT_USAGE, &error);
	}
	if (!status && into_folder && make_folder(&error))
		status = cli_fail(EXIT_USAGE, &error);
	status = status ?: digest_share(&share, into_folder, launched);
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
