// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/lttng/guard.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/elf.h"

static bool (*is_intact)(void);

static int refuse(int cause)
{
	errno = cause;
	return -1;
}

/* These three pretend to work: lttng-ust aborts on some of their failures. */

static int guarded_close(int fd)
{
	return is_intact() ? close(fd) : 0;
}

static int guarded_shutdown(int fd, int how)
{
	return is_intact() ? shutdown(fd, how) : 0;
}

static ssize_t guarded_write(int fd, const void *bytes, size_t size)
{
	return is_intact() ? write(fd, bytes, size) : (ssize_t)size;
}

/* To lttng-ust, these three then look like a daemon that has gone and does not come back. */

static ssize_t guarded_sendmsg(int fd, const struct msghdr *message, int flags)
{
	return is_intact() ? sendmsg(fd, message, flags) : refuse(EPIPE);
}

static ssize_t guarded_recvmsg(int fd, struct msghdr *message, int flags)
{
	ssize_t size = is_intact() ? recvmsg(fd, message, flags) : -1;

	/* Also afterwards: the wait for a command may have begun long before. */
	return is_intact() ? size : refuse(EPIPE);
}

static int guarded_socket(int domain, int type, int protocol)
{
	return is_intact() ? socket(domain, type, protocol) : refuse(EACCES);
}

/* Whatever it opened now could get a number that it believes it has, at which it aborts. */
static int guarded_shm_open(const char *name, int flags, mode_t mode)
{
	return is_intact() ? shm_open(name, flags, mode) : refuse(EACCES);
}

void guard_descriptors(const void *tracer, bool (*intact)(void))
{
	is_intact = intact;
	elf_redirect(tracer, "close", guarded_close);
	elf_redirect(tracer, "shutdown", guarded_shutdown);
	elf_redirect(tracer, "write", guarded_write);
	elf_redirect(tracer, "sendmsg", guarded_sendmsg);
	elf_redirect(tracer, "recvmsg", guarded_recvmsg);
	elf_redirect(tracer, "socket", guarded_socket);
	elf_redirect(tracer, "shm_open", guarded_shm_open);
}
