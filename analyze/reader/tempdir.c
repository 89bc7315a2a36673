// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/tempdir.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "util/descriptor.h"
#include "util/tree.h"

#define IN_MEMORY "/dev/shm"
#define AMPLE_BYTES (256U << 20)

/* On a disk each link takes a block, and making and removing those can take longer than decoding.
 */
static bool suits_memory(const struct tempdir *tempdir)
{
	struct statvfs room;

	return tempdir->small && !statvfs(IN_MEMORY, &room) &&
	       (uint64_t)room.f_bavail * room.f_frsize >= AMPLE_BYTES;
}

static int make_folder(struct tempdir *tempdir, struct error *error)
{
	const char *places[] = { getenv("TMPDIR"), suits_memory(tempdir) ? IN_MEMORY : NULL, "/tmp",
				 IN_MEMORY };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!places[i] || places[i][0] != '/')
			continue;
		snprintf(tempdir->path, sizeof(tempdir->path), "%s/ibvtrace-XXXXXX", places[i]);
		if (mkdtemp(tempdir->path))
			return 0;
	}
	tempdir->path[0] = '\0';
	return error_errno(error, "cannot make a temporary folder (TMPDIR names the place)");
}

int tempdir_create(struct tempdir *tempdir, struct error *error)
{
	int result;

	cleanup_hold();
	result = make_folder(tempdir, error);
	tempdir->cleanup = (struct cleanup){ .path = tempdir->path };
	if (!result)
		cleanup_add(&tempdir->cleanup);
	cleanup_release();
	return result;
}

int tempdir_start_child(struct tempdir *tempdir, struct subprocess *child,
			int (*function)(void *argument, int socket), void *argument,
			struct error *error)
{
	int result;

	cleanup_hold();
	result = subprocess_call(child, "the decoder", SOCK_SEQPACKET, function, argument, error);
	tempdir->cleanup.child = child;
	if (!tempdir->path[0])
		cleanup_add(&tempdir->cleanup);
	cleanup_release();
	return result;
}

int tempdir_open_unnamed(struct error *error)
{
	struct tempdir tempdir = {};
	char path[PATH_MAX];
	int fd;

	if (tempdir_create(&tempdir, error))
		return -1;
	snprintf(path, sizeof(path), "%s/events", tempdir.path);
	fd = descriptor_above_stdio(open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
	if (fd < 0)
		error_errno(error, "cannot write %s (TMPDIR names the place)", path);
	tempdir_remove(&tempdir);
	return fd;
}

int tempdir_add_trace(const struct tempdir *tempdir, const struct catalog_trace *trace,
		      size_t number, char folder[PATH_MAX], struct error *error)
{
	char from[PATH_MAX], to[PATH_MAX];

	snprintf(folder, PATH_MAX, "%s/%zu", tempdir->path, number);
	snprintf(from, sizeof(from), "%s/metadata", trace->path);
	snprintf(to, sizeof(to), "%s/%zu/metadata", tempdir->path, number);
	if (mkdir(folder, 0700))
		return error_errno(error, "cannot write %s (TMPDIR names the place)", folder);
	return metadata_link_or_repair(&trace->metadata, from, to, error);
}

int tempdir_link(const char *target, const char *path)
{
	char absolute[PATH_MAX];

	return realpath(target, absolute) ? symlink(absolute, path) : -1;
}

bool file_size_is(const char *path, uint64_t size)
{
	struct stat status;

	return !stat(path, &status) && (uint64_t)status.st_size == size;
}

static bool needs_copy(const struct stream_file *file)
{
	return file->layout != PACKETS_UNKNOWN &&
	       (file->damaged || file->truncated || !file_size_is(file->path, file->size));
}

static int copy_failed(const struct stream_file *file, const char *path, struct error *error)
{
	return error_errno(error, "cannot put %s in %s (TMPDIR names the place)", file->path, path);
}

int tempdir_add_stream(const char *folder, const struct catalog_stream *stream, size_t number,
		       uint64_t since, struct error *error)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%09zu", folder, number);
	if (stream->partial_of &&
	    stream_file_copy_partial(stream->partial_of, stream->instance, path))
		return copy_failed(stream->partial_of, folder, error);
	for (size_t i = 0; i < stream->files.count; i++) {
		const struct stream_file *file = &stream->files.items[i];
		size_t first = stream_file_packets_before(file, since);

		snprintf(path, sizeof(path), "%s/%09zu-%zu", folder, number, i);
		if (first < file->packets.count &&
		    (first || needs_copy(file) ? stream_file_copy_whole(file, first, path) :
						 tempdir_link(file->path, path)))
			return copy_failed(file, folder, error);
	}
	return 0;
}

void tempdir_empty(const struct tempdir *tempdir)
{
	char folder[PATH_MAX];

	for (size_t number = 0;; number++) {
		snprintf(folder, sizeof(folder), "%s/%zu", tempdir->path, number);
		if (access(folder, F_OK))
			return;
		tree_remove(folder);
	}
}

void tempdir_remove(struct tempdir *tempdir)
{
	if (tempdir->path[0])
		tree_remove(tempdir->path);
	cleanup_forget(&tempdir->cleanup);
	tempdir->path[0] = '\0';
}
