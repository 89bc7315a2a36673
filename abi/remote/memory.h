/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads another process's memory, and leaves it as it was.
 *
 * process_vm_readv() faults in a page that is absent, so /proc/PID/pagemap is asked first. A page
 * of anonymous memory that was never touched reads as zeros, and any other absent page is a
 * failure. A device's mapping is refused, since reading an adapter's register may act on it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/array.h"

struct remote_mapping {
	uint64_t start, end, offset;
	bool writable, anonymous, device;
	char name[48]; /* the last part of the path, or such as "[heap]" */
};

struct remote {
	pid_t pid;
	int pagemap;
	uint64_t page_size;
	bool swapped; /* a read has failed because its page was swapped out */
	ARRAY(struct remote_mapping) mappings; /* the readable ones, by address */
};

/* Both return 0, or -1 with errno. It is ESRCH once the process has ended or run another program.
 */
int remote_open(struct remote *remote, pid_t pid);
int remote_refresh(struct remote *remote);
void remote_close(struct remote *remote);

const struct remote_mapping *remote_mapping_at(const struct remote *remote, uint64_t address);
bool remote_has_library(const struct remote *remote, const char *prefix);

bool remote_read(struct remote *remote, uint64_t address, void *bytes, size_t size);
#define REMOTE_GET(remote, address, object) \
	remote_read(remote, (uintptr_t)(address), object, sizeof(*(object)))

/* Reads less if the mapping ends sooner, and fills the rest with zeros. */
bool remote_read_most(struct remote *remote, uint64_t address, void *bytes, size_t size);

/* For a device's mapping that the caller knows to be ordinary memory. */
bool remote_read_shared(struct remote *remote, uint64_t address, void *bytes, size_t size);

/* Whether all of it is present and no device's, so that process_vm_readv() is harmless there. */
bool remote_is_resident(struct remote *remote, uint64_t address, uint64_t size);

/* Finds a library's variable that begins with `magic` and then its own address. Returns 0 if none.
 */
uint64_t remote_find_root(struct remote *remote, const char *library_prefix, uint64_t magic);

static inline bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}
