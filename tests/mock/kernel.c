// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Just enough of a kernel for stock providers to run with no adapter: the system calls by which
 * libibverbs reaches a device. /dev/null stands in for the device node. Nearly every ioctl() is
 * refused, so that libibverbs sends its commands by write().
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/mock/hca/hca.h"
#include "tests/mock/kernel.h"
#include "util/macros.h"

#define REAL(function)                                      \
	({                                                  \
		static _Atomic(void *) real;                \
		if (!real)                                  \
			real = dlsym(RTLD_NEXT, #function); \
		(__typeof__(&function))real;                \
	})

/* Flags that nobody else would ask for tell a device from a later file with its number. */
#define DEVICE_MARK (O_APPEND | O_DSYNC)

static _Atomic(const struct driver *) opened[MAX_DEVICE_FD];

__attribute__((constructor)) static void choose_sysfs(void)
{
	const char *device = getenv("MOCK_DEVICE");
	char path[4096];

	if (hca_folder())
		device = "adapter";
	snprintf(path, sizeof(path), "%s/%s", MOCK_SYSFS, device ? device : "mlx5");
	setenv("SYSFS_PATH", path, device != NULL);
}

static const struct driver *driver_at(const char *path)
{
	if (!strcmp(path, mlx5_driver.node))
		return &mlx5_driver;
	return strcmp(path, efa_driver.node) ? NULL : &efa_driver;
}

static const struct driver *driver_of(int fd)
{
	int flags;

	if (fd < 0 || fd >= (int)ARRAY_SIZE(opened) || !opened[fd])
		return NULL;
	flags = fcntl(fd, F_GETFL);
	return flags >= 0 && (flags & DEVICE_MARK) == DEVICE_MARK ? opened[fd] : NULL;
}

static bool has_adapter(const struct driver *driver)
{
	return driver == &mlx5_driver && hca_folder();
}

static int fail_with(int error)
{
	errno = error;
	return -1;
}

/* Netlink would list the machine's real devices instead of those under SYSFS_PATH. */
EXPORT int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return fail_with(EPROTONOSUPPORT);
	return REAL(socket)(domain, type, protocol);
}

EXPORT int stat(const char *path, struct stat *status)
{
	return REAL(stat)(driver_at(path) ? "/dev/null" : path, status);
}

EXPORT int access(const char *path, int mode)
{
	return REAL(access)(driver_at(path) ? "/dev/null" : path, mode);
}

/* What libraries call that were built against a glibc before 2.33. */
EXPORT int __xstat(int version, const char *path, struct stat *status)
{
	return stat(path, status);
}

EXPORT int open(const char *path, int flags, ...)
{
	const struct driver *driver = driver_at(path);
	va_list args;
	int mode, fd;

	if (driver) {
		fd = REAL(open)("/dev/null", flags | DEVICE_MARK);
		if (fd >= 0 && fd < (int)ARRAY_SIZE(opened))
			opened[fd] = driver;
		return fd;
	}
	va_start(args, flags);
	mode = va_arg(args, int);
	va_end(args);
	return REAL(open)(path, flags, mode);
}

EXPORT void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	const struct driver *driver = driver_of(fd);

	if (!driver)
		return REAL(mmap)(address, length, protection, flags, fd, offset);
	if (driver->maps_by_address)
		return (void *)offset;
	return REAL(mmap)(address, length, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	const struct driver *driver = driver_of(fd);
	va_list args;
	void *argument;
	int error;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	if (!driver)
		return REAL(ioctl)(fd, request, argument);
	error = has_adapter(driver) ? hca_ioctl(argument) : command_ioctl(argument);
	return error ? fail_with(error) : 0;
}

static void parse_command(struct command *command, const struct ib_uverbs_cmd_hdr *header)
{
	const struct ib_uverbs_ex_cmd_hdr *more = (const void *)(header + 1);
	size_t reply_size = header->out_words * 4;

	command->number = header->command & IB_USER_VERBS_CMD_COMMAND_MASK;
	command->extended = header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	if (command->extended) {
		reply_size = (header->out_words + more->provider_out_words) * 8;
		command->request = more + 1;
		command->request_size = header->in_words * 8;
		if (more->provider_out_words)
			command->driver_reply = (uint64_t *)more->response + header->out_words;
	} else {
		command->request = (const char *)more + (reply_size ? sizeof(more->response) : 0);
	}
	if (reply_size)
		command->reply = memset((void *)more->response, 0, reply_size);
}

EXPORT ssize_t write(int fd, const void *buffer, size_t length)
{
	struct command command = { .driver = driver_of(fd), .fd = fd };
	int error;

	if (!command.driver)
		return REAL(write)(fd, buffer, length);
	parse_command(&command, buffer);
	error = has_adapter(command.driver) ? hca_command(&command) : command_execute(&command);
	return error ? fail_with(error) : (ssize_t)length;
}
