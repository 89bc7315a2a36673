// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "util/paths.h"
#include "util/text.h"
#include "util/tree.h"

/* An eighth of the room that there is at first is left to others, within these bounds. */
#define LEAST_RESERVE (256ULL << 10)
#define MOST_RESERVE (256ULL << 20)

static uint64_t room(const struct folder *folder)
{
	struct statvfs fs;

	if (fstatvfs(folder->fd, &fs) || !fs.f_blocks)
		return UINT64_MAX;
	return (uint64_t)(getuid() ? fs.f_bavail : fs.f_bfree) * fs.f_frsize;
}

static bool is_empty(const char *path)
{
	DIR *folder = opendir(path);
	const struct dirent *entry;
	bool empty = folder != NULL;

	while (empty && (entry = readdir(folder)))
		empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
	if (folder)
		closedir(folder);
	return empty;
}

static int take(struct folder *folder, struct error *error)
{
	const char *name = folder->name;

	folder->made = !mkdir(name, 0700);
	if (!folder->made && errno != EEXIST)
		return error_errno(error, "cannot make %s", name);
	folder->fd = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd < 0 || !realpath(name, folder->path))
		return error_errno(error, "cannot record into %s", name);
	if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_set(error, "another recording is writing to %s", name);
	if (!is_empty(name))
		return error_set(error, "%s is not empty, and a trace is never overwritten", name);
	if (!folder->made && fchmod(folder->fd, 0700))
		return error_errno(error, "cannot make %s private", name);
	return 0;
}

static void name_by_time(char *name, size_t size)
{
	time_t now = time(NULL);
	struct tm local;
	size_t length = strftime(name, size, "ibvtrace-%Y%m%d-%H%M%S", localtime_r(&now, &local));

	for (int try = 2; mkdir(name, 0700) && errno == EEXIST; try++)
		snprintf(name + length, size - length, "-%d", try);
}

int folder_claim(struct folder *folder, const char *name, const struct job *job,
		 struct error *error)
{
	const size_t longest = sizeof(folder->name) - 32;
	bool by_time = !name && !*job->id;

	if (name && strlen(name) >= longest)
		return error_set(error, "the output folder's name is too long");
	if (name)
		text_copy(folder->name, longest, name);
	else if (by_time)
		name_by_time(folder->name, longest);
	else
		snprintf(folder->name, longest, "ibvtrace-job-%s", job->id);
	make_parents(folder->name);
	if (job->rank >= 0) {
		mkdir(folder->name, 0700);
		sprintf(folder->name + strlen(folder->name), "/rank-%d", job->rank);
	}
	if (take(folder, error)) {
		*folder->path = 0;
		return -1;
	}
	folder->made |= by_time;
	folder->reserve = MIN(MAX(room(folder) / 8, LEAST_RESERVE), MOST_RESERVE);
	return 0;
}

int folder_make_temporary(char path[PATH_MAX], const char *purpose, struct error *error)
{
	const char *parent = getenv("TMPDIR");

	parent = parent && *parent ? parent : "/tmp";
	snprintf(path, PATH_MAX, "%s/ibvtrace-%s-XXXXXX", parent, purpose);
	if (mkdtemp(path))
		return 0;
	*path = 0;
	return error_errno(error, "cannot make a folder in %s", parent);
}

void folder_abandon(const struct folder *folder)
{
	char trace[PATH_MAX + 8];

	if (!*folder->path)
		return;
	snprintf(trace, sizeof(trace), "%s/ust", folder->path);
	tree_remove(trace);
	if (folder->made)
		rmdir(folder->path);
}

bool folder_is_full(const struct folder *folder)
{
	return *folder->path && room(folder) < folder->reserve;
}

bool folder_has_run_out(const char *path)
{
	struct folder folder = { .fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	bool run_out = room(&folder) < LEAST_RESERVE;

	close(folder.fd);
	return run_out;
}
