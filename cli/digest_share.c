// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Under a launcher, `record` gives each rank a folder rank-N. The ranks of `digest` must divide
 * those among them without talking, and need not be as many, or be placed alike.
 *
 * If the folders that a process sees were recorded on another host, they are on a shared file
 * system and all processes see them all. Then N modulo the number of processes says whose each is.
 * Otherwise no other host may see them, and this host's processes take turns. Where a folder is
 * taken twice, the two digests have the same name and content.
 */
#include "cli/digest_share.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "analyze/reader/reader.h"
#include "util/rank.h"
#include "util/units.h"

/* -1 unless the name is rank-N. */
static int rank_named(const char *name)
{
	struct error ignored;
	uint64_t rank;

	if (strncmp(name, "rank-", 5) != 0 || parse_number(name + 5, 0, INT_MAX, &rank, &ignored))
		return -1;
	return (int)rank;
}

static int add_path(struct digest_share *share, int rank, const char *path, struct error *error)
{
	struct trace_group *group = NULL;
	char **slot, *real = realpath(path, NULL);

	if (!real)
		return error_errno(error, "cannot read %s", path);
	array_for_each(&share->groups, known)
		if (known->rank == rank)
			group = known;
	if (!group && (group = array_add(&share->groups)))
		group->rank = rank;
	slot = group ? array_add(&group->paths) : NULL;
	if (!slot) {
		free(real);
		return error_set(error, "out of memory");
	}
	*slot = real;
	return 0;
}

int share_add_whole(struct digest_share *share, const char *trace, struct error *error)
{
	return add_path(share, -1, trace, error);
}

static int is_rank_folder(const struct dirent *entry)
{
	return rank_named(entry->d_name) >= 0;
}

static bool recorded_elsewhere(const char *trace, const char *name)
{
	char path[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
	struct reader *reader;
	struct error ignored;
	bool elsewhere;

	snprintf(path, sizeof(path), "%s/%s", trace, name);
	gethostname(host, sizeof(host) - 1);
	reader = reader_open((const char *[]){ path }, 1, &ignored);
	elsewhere = reader && reader_host_count(reader) &&
		    strcmp(reader_host_name(reader, 0), host) != 0;
	reader_close(reader);
	return elsewhere;
}

static int add_ranks(struct digest_share *share, const char *trace, struct dirent **folders,
		     int count, struct error *error)
{
	int rank = rank_from_environment(), world = (int)rank_world_size();
	struct rank_place local = rank_place_on_host();
	bool in_turns = local.count && local.count != world &&
			!recorded_elsewhere(trace, folders[0]->d_name) &&
			!recorded_elsewhere(trace, folders[count - 1]->d_name);

	for (int i = 0; i < count; i++) {
		int number = rank_named(folders[i]->d_name);
		char path[PATH_MAX];

		if (rank >= 0 && (in_turns ? i % local.count != local.index :
					     (world ? number % world : number) != rank))
			continue;
		snprintf(path, sizeof(path), "%s/%s", trace, folders[i]->d_name);
		if (add_path(share, number, path, error))
			return -1;
	}
	return 0;
}

int share_add(struct digest_share *share, const char *trace, struct error *error)
{
	struct dirent **folders = NULL;
	int count = scandir(trace, &folders, is_rank_folder, versionsort), status;
	char real[PATH_MAX];

	if (count > 0)
		status = add_ranks(share, trace, folders, count, error);
	else
		status = add_path(share, realpath(trace, real) ? rank_named(basename(real)) : -1,
				  trace, error);
	while (count > 0)
		free(folders[--count]);
	free(folders);
	return status;
}

void share_clear(struct digest_share *share)
{
	array_for_each(&share->groups, group) {
		array_for_each(&group->paths, path)
			free(*path);
		free(group->paths.items);
	}
	free(share->groups.items);
}
