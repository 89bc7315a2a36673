// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "providers/shm/files.h"

#include "config.h"
#include "providers/shm/ops.h"

#define NODES_FOLDER "/dev/infiniband"
#define CLASS_FOLDER "/sys/class/infiniband"
#define DEVICE CLASS_FOLDER "/" SHM_DEVICE_NAME
#define PORT DEVICE "/ports/1"
#define GUID "0273:686d:0000:0001"

/*
 * The values are those of query.c, in the kernel's words. There is nothing in infiniband_verbs,
 * where libibverbs would find a device that it has no provider for.
 */
static const struct shm_file files[] = {
	{ NODES_FOLDER, FILE_SHARED_FOLDER, NULL },
	{ NODES_FOLDER "/" SHM_DEVICE_NAME, FILE_DEVICE, NULL },
	{ CLASS_FOLDER, FILE_SHARED_FOLDER, NULL },
	{ DEVICE, FILE_FOLDER, NULL },
	{ DEVICE "/fw_ver", FILE_ATTRIBUTE, IBVTRACE_VERSION },
	{ DEVICE "/node_desc", FILE_ATTRIBUTE, SHM_DEVICE_NAME },
	{ DEVICE "/node_guid", FILE_ATTRIBUTE, GUID },
	{ DEVICE "/node_type", FILE_ATTRIBUTE, "1: CA" },
	{ DEVICE "/sys_image_guid", FILE_ATTRIBUTE, GUID },
	{ DEVICE "/ports", FILE_FOLDER, NULL },
	{ PORT, FILE_FOLDER, NULL },
	{ PORT "/cap_mask", FILE_ATTRIBUTE, "0x00000800" },
	{ PORT "/gids", FILE_FOLDER, NULL },
	{ PORT "/gids/0", FILE_ATTRIBUTE, "fe80:0000:0000:0000:" GUID },
	{ PORT "/lid", FILE_ATTRIBUTE, NULL },
	{ PORT "/lid_mask_count", FILE_ATTRIBUTE, "0" },
	{ PORT "/link_layer", FILE_ATTRIBUTE, "InfiniBand" },
	{ PORT "/phys_state", FILE_ATTRIBUTE, "5: LinkUp" },
	{ PORT "/pkeys", FILE_FOLDER, NULL },
	{ PORT "/pkeys/0", FILE_ATTRIBUTE, "0xffff" },
	{ PORT "/rate", FILE_ATTRIBUTE, "100 Gb/sec (4X EDR)" },
	{ PORT "/sm_lid", FILE_ATTRIBUTE, "0x1" },
	{ PORT "/sm_sl", FILE_ATTRIBUTE, "0" },
	{ PORT "/state", FILE_ATTRIBUTE, "4: ACTIVE" },
};

/* Skips what names no further file: slashes, and "." between them. */
static const char *skip_separators(const char *path)
{
	while (*path == '/') {
		path++;
		if (path[0] == '.' && (!path[1] || path[1] == '/'))
			path++;
	}
	return path;
}

/* What follows `prefix` in `path`, or NULL if it does not begin so. */
static const char *after(const char *path, const char *prefix)
{
	for (; *prefix; prefix++) {
		if (*path != *prefix)
			return NULL;
		path = *path == '/' ? skip_separators(path) : path + 1;
	}
	return path;
}

const struct shm_file *shm_file_find(const char *path)
{
	if (!path || (!after(path, NODES_FOLDER) && !after(path, CLASS_FOLDER)))
		return NULL;
	for (const struct shm_file *file = files; file < files + ARRAY_SIZE(files); file++) {
		const char *rest = after(path, file->path);

		if (rest && !*(is_folder(file) ? skip_separators(rest) : rest))
			return file;
	}
	return NULL;
}

const struct shm_file *shm_file_next(const struct shm_file *folder, const struct shm_file *previous)
{
	const struct shm_file *file = previous ?: folder;

	while (++file < files + ARRAY_SIZE(files))
		if (after(file->path, folder->path) == strrchr(file->path, '/'))
			return file;
	return NULL;
}

const char *shm_file_stand_in(const struct shm_file *file)
{
	if (is_folder(file))
		return "/proc/sys";
	return file->kind == FILE_DEVICE ? "/dev/null" : "/proc/version";
}

static int open_attribute(const struct shm_file *file, int flags)
{
	int fd = memfd_create(SHM_DEVICE_NAME, flags & O_CLOEXEC ? MFD_CLOEXEC : 0), length;
	char text[64];

	if (fd < 0)
		return -1;
	if (file->text)
		length = snprintf(text, sizeof(text), "%s\n", file->text);
	else
		length = snprintf(text, sizeof(text), "0x%x\n", engine_chosen_lid());
	if (pwrite(fd, text, length, 0) == length)
		return fd;
	close(fd);
	errno = ENOMEM;
	return -1;
}

int shm_file_open(const struct shm_file *file, int flags)
{
	if (flags & O_DIRECTORY)
		errno = ENOTDIR;
	else if (file->kind == FILE_DEVICE)
		errno = EOPNOTSUPP; /* no kernel is there to take commands */
	else if ((flags & O_ACCMODE) != O_RDONLY)
		errno = EACCES;
	else
		return open_attribute(file, flags);
	return -1;
}
