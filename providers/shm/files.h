/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The files that the kernel would give shm0 under /dev and /sys. They exist only for a process that
 * has this library: files.c knows them, and file_calls.c and folder_calls.c stand in for the
 * functions of libc that take a path. Nothing here allocates or locks, as a signal handler may
 * call open() or stat().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum file_kind {
	FILE_SHARED_FOLDER, /* the kernel may have it too, with real devices in it */
	FILE_FOLDER,
	FILE_ATTRIBUTE,
	FILE_DEVICE,
};

struct shm_file {
	const char *path;
	enum file_kind kind;
	const char *text; /* of an attribute; NULL for the one that holds the LID */
};

/* NULL for a path that is not shm0's. */
const struct shm_file *shm_file_find(const char *path);
/* The entry of `folder` that follows `previous`, which is NULL at first. NULL after the last. */
const struct shm_file *shm_file_next(const struct shm_file *folder,
				     const struct shm_file *previous);
/* A real path of the same type and permissions, for stat() and access() to look at instead. */
const char *shm_file_stand_in(const struct shm_file *file);
/* As open(), for an attribute or a device. */
int shm_file_open(const struct shm_file *file, int flags);

static inline bool is_folder(const struct shm_file *file)
{
	return file->kind == FILE_FOLDER || file->kind == FILE_SHARED_FOLDER;
}
