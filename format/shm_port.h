/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The port of shm0 as seen from outside: its address, and its counters, which can be read without
 * opening the device. Each user has a port of their own.
 *
 * The counters are the start of one small file that stays when the last program ends, so they
 * only ever rise, until the machine restarts or the file is removed. Each process adds to a row
 * of its own, which the next owner of that row carries on.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHM_DEVICE_NAME "shm0"
/* Its engine's thread has the device's name, and that of rdma_cm has this. */
#define SHM_CM_THREAD SHM_DEVICE_NAME "-cm"
#define SHM_PORT_NUM 1
#define SHM_PORT_LID 1 /* unless a process sets IBVTRACE_SHM_LID */
/* Locally administered; the node's and the port's. The GID is fe80:: and this. */
#define SHM_PORT_GUID 0x0273686d00000001ULL

/* Takes the effective user ID. The number in the file's name is the version of its layout. */
#define SHM_PORT_FOLDER "/dev/shm/ibvtrace-shm0-%u"
#define SHM_PORT_FILE "port.1"
#define SHM_PORT_ROWS 1024

enum shm_counter {
	SHM_XMIT_DATA, /* payload, in 4-byte words */
	SHM_RCV_DATA,
	SHM_XMIT_PKTS,
	SHM_RCV_PKTS,
	SHM_XMIT_WAIT, /* nanoseconds for which a sender had a packet and its peer no room */
	SHM_XMIT_DISCARDS, /* messages to an address or a process that is not there */
	SHM_RCV_DROPS, /* packets that no QP would take */
	SHM_RNR_NAKS, /* as received by senders */
	SHM_RETRIES, /* requests sent again after a timeout */
	SHM_COUNTERS
};

struct shm_counter_row {
	_Atomic uint64_t value[16];
};

/* As perfquery has it; the last three are the device's own, like those in sysfs' hw_counters. */
static inline const char *shm_counter_name(enum shm_counter counter)
{
	static const char *const names[SHM_COUNTERS] = {
		"PortXmitData",	    "PortRcvData", "PortXmitPkts", "PortRcvPkts", "PortXmitWait",
		"PortXmitDiscards", "rcv_drops",   "rnr_naks",	   "retries",
	};

	return names[counter];
}

/* Returns a descriptor of this user's folder, or -1; EACCES if it is not private to this user. */
static inline int shm_port_open_folder(void)
{
	char path[64];
	struct stat info;
	int fd;

	snprintf(path, sizeof(path), SHM_PORT_FOLDER, geteuid());
	fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && (fstat(fd, &info) || info.st_uid != geteuid() || (info.st_mode & 077))) {
		close(fd);
		errno = EACCES;
		return -1;
	}
	return fd;
}

/*
 * Reads this user's counters. Returns 0, or -1 with errno, which is ENOENT if the user has never
 * opened shm0. Not for a process that has shm0 open: closing the file would release its lock.
 */
static inline int shm_port_read(uint64_t totals[SHM_COUNTERS])
{
	const size_t size = SHM_PORT_ROWS * sizeof(struct shm_counter_row);
	struct shm_counter_row *rows = NULL;
	int folder = shm_port_open_folder(), fd;
	struct stat info;

	if (folder < 0)
		return -1;
	fd = openat(folder, SHM_PORT_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	close(folder);
	if (fd < 0)
		return -1;
	/* Mapped, since read() may tear a word. A file that is still short has counted nothing. */
	if (!fstat(fd, &info) && (size_t)info.st_size >= size)
		rows = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (rows == MAP_FAILED)
		return -1;
	memset(totals, 0, SHM_COUNTERS * sizeof(*totals));
	if (!rows)
		return 0;
	for (int row = 0; row < SHM_PORT_ROWS; row++)
		for (int i = 0; i < SHM_COUNTERS; i++)
			totals[i] +=
				atomic_load_explicit(&rows[row].value[i], memory_order_relaxed);
	munmap(rows, size);
	return 0;
}
