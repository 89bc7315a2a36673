// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/remote/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/macros.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGES_AT_ONCE 512

static bool begins(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static bool names_device(const char *path)
{
	if (begins(path, "/dev/"))
		return !begins(path, "/dev/shm/") && !begins(path, "/dev/zero") &&
		       !begins(path, "/dev/hugepages");
	return begins(path, "/sys/") || begins(path, "anon_inode:") || begins(path, "/dmabuf") ||
	       begins(path, "[v");
}

static char *next_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* A line is: start-end rights offset device inode path. */
static bool add_mapping(struct remote *remote, char *line)
{
	char *rights = next_field(line), *offset = next_field(rights), *dash;
	char *path = next_field(next_field(next_field(offset))), *slash = strrchr(path, '/');
	struct remote_mapping *mapping;

	if (rights[0] != 'r')
		return true;
	mapping = array_add(&remote->mappings);
	if (!mapping)
		return false;
	path[strcspn(path, "\n")] = '\0';
	mapping->start = strtoull(line, &dash, 16);
	mapping->end = strtoull(dash + 1, NULL, 16);
	mapping->offset = strtoull(offset, NULL, 16);
	mapping->writable = rights[1] == 'w';
	mapping->device = names_device(path);
	mapping->anonymous = rights[3] == 'p' && !mapping->device && (!*path || *path == '[');
	snprintf(mapping->name, sizeof(mapping->name), "%s", slash ? slash + 1 : path);
	return true;
}

static int fail_in_proc(void)
{
	if (errno == ENOENT)
		errno = ESRCH;
	return -1;
}

int remote_refresh(struct remote *remote)
{
	char path[64], *line = NULL;
	bool added = true;
	uint64_t entry;
	size_t room;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", remote->pid);
	maps = fopen(path, "re");
	if (!maps)
		return fail_in_proc();
	remote->mappings.count = 0;
	while (added && getline(&line, &room, maps) > 0)
		added = add_mapping(remote, line);
	free(line);
	fclose(maps);
	/* The open pagemap belongs to one address space, and is empty once that has gone. */
	errno = added ? ESRCH : ENOMEM;
	return added && pread(remote->pagemap, &entry, sizeof(entry), 0) > 0 ? 0 : -1;
}

/* /proc asks for less than process_vm_readv() does. The kernel checks the right before the address.
 */
static int check_right(pid_t pid)
{
	char byte;
	const struct iovec local = { &byte, 1 }, nowhere = { NULL, 1 };

	return process_vm_readv(pid, &local, 1, &nowhere, 1, 0) < 0 && errno != EFAULT ? -1 : 0;
}

int remote_open(struct remote *remote, pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/pagemap", pid);
	*remote = (struct remote){ .pid = pid, .page_size = sysconf(_SC_PAGESIZE), .pagemap = -1 };
	if (check_right(pid))
		return -1;
	remote->pagemap = open(path, O_RDONLY | O_CLOEXEC);
	return remote->pagemap < 0 ? fail_in_proc() : remote_refresh(remote);
}

void remote_close(struct remote *remote)
{
	if (remote->pagemap >= 0)
		close(remote->pagemap);
	free(remote->mappings.items);
}

static int compare_address(const void *key, const void *item)
{
	const struct remote_mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct remote_mapping *remote_mapping_at(const struct remote *remote, uint64_t address)
{
	if (!remote->mappings.count)
		return NULL;
	return bsearch(&address, remote->mappings.items, remote->mappings.count,
		       sizeof(struct remote_mapping), compare_address);
}

bool remote_has_library(const struct remote *remote, const char *prefix)
{
	array_for_each(&remote->mappings, mapping)
		if (begins(mapping->name, prefix))
			return true;
	return false;
}

/* Takes up to PAGES_AT_ONCE pages of one mapping. With no `bytes`, all must be present. */
static bool read_pages(struct remote *remote, bool anonymous, uint64_t address, char *bytes,
		       uint64_t size)
{
	uint64_t pages[PAGES_AT_ONCE], first = address / remote->page_size, end = address + size;
	size_t count = (end - 1) / remote->page_size - first + 1;

	if (pread(remote->pagemap, pages, count * sizeof(*pages), first * sizeof(*pages)) !=
	    (ssize_t)(count * sizeof(*pages)))
		return false;
	for (size_t page = 0, next; page < count; page = next) {
		uint64_t state = pages[page] & (PAGE_PRESENT | PAGE_SWAPPED), length;

		for (next = page + 1; next < count; next++)
			if ((pages[next] & (PAGE_PRESENT | PAGE_SWAPPED)) != state)
				break;
		length = MIN(end, (first + next) * remote->page_size) - address;
		remote->swapped |= state == PAGE_SWAPPED;
		if (state != PAGE_PRESENT && (state || !anonymous || !bytes))
			return false;
		if (bytes) {
			const struct iovec to = { bytes, length };
			const struct iovec from = { (void *)(uintptr_t)address, length };

			if (!state)
				memset(bytes, 0, length);
			else if (process_vm_readv(remote->pid, &to, 1, &from, 1, 0) !=
				 (ssize_t)length)
				return false;
			bytes += length;
		}
		address += length;
	}
	return true;
}

static bool read_range(struct remote *remote, uint64_t address, char *bytes, uint64_t size,
		       bool from_device)
{
	while (size) {
		const struct remote_mapping *mapping = remote_mapping_at(remote, address);
		uint64_t part = MIN(size, (PAGES_AT_ONCE - 1) * remote->page_size);

		if (!mapping || mapping->device != from_device)
			return false;
		part = MIN(part, mapping->end - address);
		if (!read_pages(remote, mapping->anonymous, address, bytes, part))
			return false;
		address += part;
		size -= part;
		if (bytes)
			bytes += part;
	}
	return true;
}

bool remote_read(struct remote *remote, uint64_t address, void *bytes, size_t size)
{
	return read_range(remote, address, bytes, size, false);
}

bool remote_read_most(struct remote *remote, uint64_t address, void *bytes, size_t size)
{
	const struct remote_mapping *mapping = remote_mapping_at(remote, address);

	if (remote_read(remote, address, bytes, size))
		return true;
	memset(bytes, 0, size);
	return mapping && remote_read(remote, address, bytes, MIN(size, mapping->end - address));
}

bool remote_read_shared(struct remote *remote, uint64_t address, void *bytes, size_t size)
{
	return read_range(remote, address, bytes, size, true);
}

bool remote_is_resident(struct remote *remote, uint64_t address, uint64_t size)
{
	return read_range(remote, address, NULL, size, false);
}

uint64_t remote_find_root(struct remote *remote, const char *library_prefix, uint64_t magic)
{
	uint64_t words[512], found[2];

	array_for_each(&remote->mappings, mapping) {
		if (!mapping->writable || !begins(mapping->name, library_prefix))
			continue;
		for (uint64_t at = mapping->start; at < mapping->end; at += sizeof(words)) {
			if (!REMOTE_GET(remote, at, &words))
				continue;
			for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
				uint64_t address = at + i * sizeof(*words);

				if (words[i] == magic && REMOTE_GET(remote, address, &found) &&
				    found[1] == address)
					return address;
			}
		}
	}
	return 0;
}
