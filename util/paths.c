// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/paths.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"

char *paths_find(const char *name, struct error *error)
{
	static const char *const folders[] = {
		BIN_TO_LIBDIR "/libibverbs",
		BIN_TO_LIBDIR "/ibverbs-trace",
		BIN_TO_LIBDIR,
		"../lib",
	};
	char self[PATH_MAX], path[2 * PATH_MAX];
	const char *home;

	if (!realpath("/proc/self/exe", self)) {
		error_errno(error, "cannot find %s: /proc/self/exe", name);
		return NULL;
	}
	home = dirname(self);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		char *found;

		snprintf(path, sizeof(path), "%s/%s/%s", home, folders[i], name);
		found = realpath(path, NULL);
		if (found)
			return found;
	}
	error_set(error, "%s is not installed under %s/%s", name, home, BIN_TO_LIBDIR);
	return NULL;
}

bool paths_installed(const char *name)
{
	struct error ignored;
	char *path = paths_find(name, &ignored);
	bool found = path != NULL;

	free(path);
	return found;
}

static char *find_for_preload(const char *name, struct error *error)
{
	char *path = paths_find(name, error);

	if (!path || !strpbrk(path, " :"))
		return path;
	error_set(error, "cannot preload %s: LD_PRELOAD takes no space or colon", path);
	free(path);
	return NULL;
}

int paths_check_preload(const char *name, struct error *error)
{
	char *path = find_for_preload(name, error);
	int ret = path ? 0 : -1;

	free(path);
	return ret;
}

static bool is_listed(const char *list, const char *path)
{
	size_t length = strlen(path);

	for (const char *at = list; (at = strstr(at, path)); at++)
		if ((at == list || strchr(" :", at[-1])) && strchr(" :", at[length]))
			return true;
	return false;
}

int paths_preload(const char *name, struct error *error)
{
	const char *old = getenv("LD_PRELOAD") ?: "";
	char *path = find_for_preload(name, error), *list = NULL;
	int ret = 0;

	if (!path)
		return -1;
	if (!is_listed(old, path)) {
		size_t first = strcspn(old, " :");
		/* The profiler times calls that the others answer, so it keeps its place. */
		int kept = memmem(old, first, "/libibprof.so", 13) ? (int)first : 0;

		if (asprintf(&list, "%.*s%s%s%s%s", kept, old, kept ? ":" : "", path,
			     *old && !kept ? ":" : "", old + kept) < 0)
			list = NULL;
		if (!list || setenv("LD_PRELOAD", list, 1))
			ret = error_errno(error, "cannot set LD_PRELOAD");
	}
	free(list);
	free(path);
	return ret;
}

static bool may_run(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return false;
	errno = EACCES;
	return S_ISREG(file.st_mode) && !eaccess(path, X_OK);
}

bool paths_find_program(const char *name, char path[PATH_MAX])
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	int cause = ENOENT;

	if (!*name || strchr(name, '/')) {
		snprintf(path, PATH_MAX, "%s", name);
		return may_run(name);
	}
	do {
		int length = (int)strcspn(folder, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
		if (may_run(path))
			return true;
		cause = errno == EACCES ? EACCES : cause;
		folder += length;
	} while (*folder++);
	errno = cause;
	return false;
}

const char *sysfs_root(void)
{
	const char *root = secure_getenv("SYSFS_PATH");

	return root && *root ? root : "/sys";
}

void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		if (!slash[strspn(slash, "/")])
			break;
		*slash = 0;
		mkdir(path, 0777);
		*slash = '/';
	}
}
