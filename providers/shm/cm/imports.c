// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Stands between librdmacm and the kernel, by rewriting that library's own imports. The rest of the
 * program calls write() and close() as before, at no cost.
 *
 * librdmacm lists the devices before it opens its first channel, and that is when we come. It is
 * also before libibverbs loads the tracer, which wraps the same write() and so sees our answers.
 */
#include "providers/shm/cm/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/sysmacros.h>

#include "abi/elf.h"
#include "providers/shm/cm/cm.h"
#include "util/array.h"

#define DEVICE_NODE "/dev/infiniband/rdma_cm"
#define DEVICE_NUMBER "/sys/class/misc/rdma_cm/dev"

/* librdmacm creates no file, so there is no mode to pass on. */
static int our_open(const char *path, int flags)
{
	int saved_errno = errno, fd;

	if (strcmp(path, DEVICE_NODE) != 0)
		return open(path, flags, 0);
	cm_lock();
	fd = cm_channel_open(open(path, flags | O_NONBLOCK, 0));
	cm_unlock();
	if (fd >= 0)
		errno = saved_errno;
	return fd;
}

static dev_t kernel_device_number(void)
{
	FILE *file = fopen(DEVICE_NUMBER, "re");
	unsigned int high = 0, low = 0;
	bool known = file && fscanf(file, "%u:%u", &high, &low) == 2;

	if (file)
		fclose(file);
	return known ? makedev(high, low) : 0;
}

/* librdmacm checks that it has opened the character device that the kernel has told it of. */
static int our_fstat(int fd, struct stat *info)
{
	int saved_errno = errno;

	if (fstat(fd, info))
		return -1;
	cm_lock();
	if (cm_channel_find(fd)) {
		info->st_mode = S_IFCHR | 0666;
		info->st_rdev = kernel_device_number();
	}
	cm_unlock();
	errno = saved_errno;
	return 0;
}

/* What fstat() is in a library that was built before glibc 2.33. */
static int our_fxstat(int version, int fd, struct stat *info)
{
	return our_fstat(fd, info);
}

static ssize_t our_write(int fd, const void *data, size_t size)
{
	int saved_errno = errno, ret = EINVAL;
	struct cm_command command = {};
	struct cm_channel *channel;

	cm_lock();
	channel = cm_channel_find(fd);
	if (channel && size >= sizeof(command.header) && size <= sizeof(command)) {
		memcpy(&command, data, size);
		/* The kernel too refuses a channel to all but the process that opened it. */
		ret = channel->inherited ? EACCES : cm_execute(channel, &command);
	}
	cm_unlock();
	errno = saved_errno;
	if (!channel)
		return write(fd, data, size);
	return fail_with(ret) ? -1 : (ssize_t)size;
}

static int our_close(int fd)
{
	int saved_errno = errno;
	struct cm_channel *channel;

	cm_lock();
	channel = cm_channel_find(fd);
	if (channel)
		cm_channel_close(channel);
	cm_unlock();
	errno = saved_errno;
	return close(fd);
}

static const struct {
	const char *name;
	void *replacement;
} imports[] = {
	{ "write", our_write },	  { "close", our_close },     { "fstat", our_fstat },
	{ "fstat64", our_fstat }, { "__fxstat", our_fxstat }, { "__fxstat64", our_fxstat },
	{ "open", our_open },	  { "open64", our_open },
};

struct library {
	const void *address;
	char *path;
};

struct libraries {
	ARRAY(struct library) found;
};

/* A package that brings its own copy adds a hash to the name. */
static int note_library(struct dl_phdr_info *info, size_t size, void *data)
{
	const char *name = strrchr(info->dlpi_name, '/');
	struct libraries *libraries = data;
	struct library *library;

	if (name && !strncmp(name, "/librdmacm", strlen("/librdmacm")) &&
	    (library = array_add(&libraries->found)))
		*library = (struct library){ info->dlpi_phdr, strdup(info->dlpi_name) };
	return 0;
}

/* Only once, since the tracer may have wrapped our functions since. */
static void redirect(const void *library)
{
	static struct map done;
	struct map_key key = MAP_KEY(0, (uintptr_t)library);

	cm_lock();
	if (!map_get(&done, key) && map_put(&done, key, &done))
		for (size_t i = 0; i < ARRAY_SIZE(imports); i++)
			elf_redirect(library, imports[i].name, imports[i].replacement);
	cm_unlock();
}

void cm_take_over(void)
{
	struct libraries libraries = {};
	int saved_errno = errno;

	dl_iterate_phdr(note_library, &libraries);
	array_for_each(&libraries.found, library) {
		/* It stays loaded, so that its address goes on telling that it is done. */
		if (library->path && dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
			redirect(library->address);
		free(library->path);
	}
	free(libraries.found.items);
	errno = saved_errno;
}
