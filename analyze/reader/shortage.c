// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/shortage.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/* The library maps up to 8 MiB of a stream at a time. */
#define SPARE_BYTES (24 << 20)
/* More than its parsers take for each byte of metadata. */
#define CTF1_FACTOR 100
#define CTF2_FACTOR 20

/* For those that the decoder inherits, and for streams that are opened again after damage. */
#define LEAST_SPARE_FILES 16
#define MOST_SPARE_FILES 64

#define MEMORY_LIMIT (2ULL << 30)
#define MEMORY_PER_TRACE (64ULL << 20)

bool is_shortage(int number)
{
	return number == ENOMEM || number == EMFILE || number == ENFILE || number == ENOSPC ||
	       number == EDQUOT;
}

int shortage_check(const struct metadata *metadata, struct error *error)
{
	size_t size =
		SPARE_BYTES +
		(metadata ? metadata->text_size * (metadata->ctf2 ? CTF2_FACTOR : CTF1_FACTOR) : 0);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int fds[2];

	if (memory == MAP_FAILED)
		return error_set(
			error,
			"out of memory; raise `ulimit -v` or `ulimit -d`, or name fewer traces");
	munmap(memory, size);
	if (pipe(fds))
		return error_set(error,
				 "too many open files; raise `ulimit -Hn`, or name fewer traces");
	close(fds[0]);
	close(fds[1]);
	return 0;
}

/* A decoder raises its limit to the hard one. */
uint64_t shortage_most_files(void)
{
	struct rlimit limit = { .rlim_max = RLIM_INFINITY };
	uint64_t spare;

	getrlimit(RLIMIT_NOFILE, &limit);
	spare = MIN(MAX(limit.rlim_max / 2, LEAST_SPARE_FILES), MOST_SPARE_FILES);
	return limit.rlim_max - MIN(spare, limit.rlim_max);
}

void shortage_limit_memory(size_t traces)
{
#ifndef SANITIZED /* a sanitizer maps terabytes */
	uint64_t bytes = MEMORY_LIMIT + traces * MEMORY_PER_TRACE;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_DATA, &limit) && bytes < limit.rlim_cur)
		setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, limit.rlim_max });
#endif
}
