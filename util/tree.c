// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* nftw() and readdir() would use the heap. */
static void remove_at(int parent, const char *name, dev_t device)
{
	_Alignas(struct dirent64) char entries[2048];
	struct stat status;
	ssize_t size;
	int fd;

	if (!unlinkat(parent, name, 0))
		return;
	fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	while (fd >= 0 && !fstat(fd, &status) && status.st_dev == device &&
	       (size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (const char *at = entries; at < entries + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				remove_at(fd, entry->d_name, device);
			at += entry->d_reclen;
		}
	}
	if (fd >= 0)
		close(fd);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void tree_remove(const char *path)
{
	struct stat status;

	if (!lstat(path, &status))
		remove_at(AT_FDCWD, path, status.st_dev);
}
