// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The functions of libc that look at a file or open it. They answer for the paths in files.c, and
 * pass on every other. libc has several names for each, for large files, for _FORTIFY_SOURCE and
 * for programs built before glibc 2.33.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "providers/shm/files.h"
#include "providers/shm/libc_call.h"

LIBC_CALL(int, access, (const char *path, int mode));

/* The path that libc is to look at. */
static const char *visible(const char *path)
{
	const struct shm_file *file = shm_file_find(path);
	int saved = errno;

	if (!file || (file->kind == FILE_SHARED_FOLDER && !next_access()(path, F_OK)))
		return path;
	errno = saved;
	return shm_file_stand_in(file);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists */
#define LOOK(type, name, parameters, ...)          \
	LIBC_CALL(type, name, parameters)          \
	{                                          \
		path = visible(path);              \
		return next_##name()(__VA_ARGS__); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

int our_access(const char *path, int mode)
{
	return next_access()(visible(path), mode);
}

/* clang-format off */
LOOK(int, eaccess, (const char *path, int mode), path, mode)
LOOK(int, euidaccess, (const char *path, int mode), path, mode)
LOOK(int, faccessat, (int at, const char *path, int mode, int flags), at, path, mode, flags)
LOOK(int, stat, (const char *path, void *info), path, info)
LOOK(int, stat64, (const char *path, void *info), path, info)
LOOK(int, lstat, (const char *path, void *info), path, info)
LOOK(int, lstat64, (const char *path, void *info), path, info)
LOOK(int, fstatat, (int at, const char *path, void *info, int flags), at, path, info, flags)
LOOK(int, fstatat64, (int at, const char *path, void *info, int flags), at, path, info, flags)
LOOK(int, statx, (int at, const char *path, int flags, unsigned int mask, void *info),
     at, path, flags, mask, info)
LOOK(int, __xstat, (int version, const char *path, void *info), version, path, info)
LOOK(int, __xstat64, (int version, const char *path, void *info), version, path, info)
LOOK(int, __lxstat, (int version, const char *path, void *info), version, path, info)
LOOK(int, __lxstat64, (int version, const char *path, void *info), version, path, info)
/* `ls -l` complains without these. */
LOOK(ssize_t, getxattr, (const char *path, const char *name, void *value, size_t size),
     path, name, value, size)
LOOK(ssize_t, lgetxattr, (const char *path, const char *name, void *value, size_t size),
     path, name, value, size)
LOOK(ssize_t, listxattr, (const char *path, char *list, size_t size), path, list, size)
LOOK(ssize_t, llistxattr, (const char *path, char *list, size_t size), path, list, size)
/* clang-format on */

/* A folder of ours has no descriptor, since the kernel would resolve paths below it. */
static const struct shm_file *openable(const char *path)
{
	const struct shm_file *file = shm_file_find(path);

	return file && !is_folder(file) ? file : NULL;
}

static bool takes_mode(int flags)
{
	return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define OPEN(name, parameters, ...)                                                          \
	LIBC_CALL(int, name, parameters)                                                     \
	{                                                                                    \
		const struct shm_file *file = openable(path);                                \
		va_list rest;                                                                \
		mode_t mode;                                                                 \
                                                                                             \
		va_start(rest, flags);                                                       \
		mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0;                         \
		va_end(rest);                                                                \
		return file ? shm_file_open(file, flags) : next_##name()(__VA_ARGS__, mode); \
	}

#define FORTIFIED_OPEN(name, parameters, ...)                                          \
	LIBC_CALL(int, name, parameters)                                               \
	{                                                                              \
		const struct shm_file *file = openable(path);                          \
                                                                                       \
		return file ? shm_file_open(file, flags) : next_##name()(__VA_ARGS__); \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
OPEN(open, (const char *path, int flags, ...), path, flags)
OPEN(open64, (const char *path, int flags, ...), path, flags)
OPEN(openat, (int at, const char *path, int flags, ...), at, path, flags)
OPEN(openat64, (int at, const char *path, int flags, ...), at, path, flags)
FORTIFIED_OPEN(__open_2, (const char *path, int flags), path, flags)
FORTIFIED_OPEN(__open64_2, (const char *path, int flags), path, flags)
FORTIFIED_OPEN(__openat_2, (int at, const char *path, int flags), at, path, flags)
FORTIFIED_OPEN(__openat64_2, (int at, const char *path, int flags), at, path, flags)
/* clang-format on */

static FILE *open_stream(const struct shm_file *file, const char *mode)
{
	int flags = *mode == 'r' && !strchr(mode, '+') ? O_RDONLY : O_RDWR;
	int fd = shm_file_open(file, flags | (strchr(mode, 'e') ? O_CLOEXEC : 0));
	FILE *stream = fd < 0 ? NULL : fdopen(fd, mode);

	if (!stream && fd >= 0)
		close(fd);
	return stream;
}

LIBC_CALL(FILE *, fopen, (const char *path, const char *mode))
{
	const struct shm_file *file = openable(path);

	return file ? open_stream(file, mode) : next_fopen()(path, mode);
}

LIBC_CALL(FILE *, fopen64, (const char *path, const char *mode))
{
	const struct shm_file *file = openable(path);

	return file ? open_stream(file, mode) : next_fopen64()(path, mode);
}
