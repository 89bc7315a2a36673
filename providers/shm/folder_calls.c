// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The functions of libc that list a folder. The program always gets a real DIR, so every function
 * that takes one is safe. For a folder in files.c that DIR is noted in `listings`, and when its
 * real entries run out, readdir() goes on with ours. Where the kernel has no such folder, the DIR
 * is that of a stand-in, already read to its end.
 */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "providers/shm/files.h"
#include "providers/shm/libc_call.h"

typedef int filter_fn(const struct dirent64 *entry);
typedef int compare_fn(const void *a, const void *b);

static struct open_folder {
	_Atomic(DIR *) dir; /* NULL in a free slot */
	const struct shm_file *folder, *last;
	bool stand_in;
	struct dirent64 entry;
} listings[32];
static atomic_int open_listings;

static struct open_folder *listing_of(const DIR *dir)
{
	for (size_t i = 0; open_listings && dir && i < ARRAY_SIZE(listings); i++)
		if (listings[i].dir == dir)
			return &listings[i];
	return NULL;
}

/* `read` is libc's readdir() under either name. On a 64-bit machine their entries are alike. */
static struct dirent64 *read_entry(DIR *dir, struct dirent64 *(*read)(DIR *dir))
{
	struct dirent64 *real = read(dir);
	struct open_folder *listing = real ? NULL : listing_of(dir);
	const struct shm_file *file;

	if (!listing)
		return real;
	file = shm_file_next(listing->folder, listing->last);
	if (!file)
		return NULL;
	listing->last = file;
	listing->entry = (struct dirent64){
		.d_ino = 1,
		.d_reclen = sizeof(listing->entry),
		.d_type = file->kind == FILE_DEVICE ? DT_CHR : DT_REG,
	};
	if (is_folder(file))
		listing->entry.d_type = DT_DIR;
	strncpy(listing->entry.d_name, strrchr(file->path, '/') + 1,
		sizeof(listing->entry.d_name) - 1);
	return &listing->entry;
}

LIBC_CALL(struct dirent64 *, readdir, (DIR * dir))
{
	return read_entry(dir, next_readdir());
}

LIBC_CALL(struct dirent64 *, readdir64, (DIR * dir))
{
	return read_entry(dir, next_readdir64());
}

static void start_listing(struct open_folder *listing)
{
	listing->last = NULL;
	while (listing->stand_in && next_readdir64()(listing->dir))
		;
}

LIBC_CALL(void, rewinddir, (DIR * dir))
{
	struct open_folder *listing = listing_of(dir);

	next_rewinddir()(dir);
	if (listing)
		start_listing(listing);
}

LIBC_CALL(int, closedir, (DIR * dir))
{
	struct open_folder *listing = listing_of(dir);

	if (listing) {
		listing->dir = NULL;
		open_listings--;
	}
	return next_closedir()(dir);
}

static DIR *add_listing(DIR *dir, const struct shm_file *folder, bool stand_in)
{
	for (struct open_folder *slot = listings; slot < listings + ARRAY_SIZE(listings); slot++) {
		DIR *none = NULL;

		if (!atomic_compare_exchange_strong(&slot->dir, &none, dir))
			continue;
		open_listings++;
		slot->folder = folder;
		slot->stand_in = stand_in;
		start_listing(slot);
		return dir;
	}
	next_closedir()(dir);
	errno = EMFILE;
	return NULL;
}

LIBC_CALL(DIR *, opendir, (const char *path))
{
	const struct shm_file *file = shm_file_find(path);
	int saved = errno;
	DIR *dir = next_opendir()(path);

	if (!file || (!dir && errno != ENOENT))
		return dir;
	if (dir)
		return add_listing(dir, file, false);
	errno = saved;
	dir = next_opendir()(shm_file_stand_in(file));
	return dir ? add_listing(dir, file, true) : NULL;
}

/* libc's scandir() does not call the functions above. */
static int scan(const char *path, struct dirent64 ***result, filter_fn *filter, compare_fn *compare)
{
	struct dirent64 **entries = NULL, **longer, *entry;
	DIR *dir = our_opendir(path);
	int count = 0;

	if (!dir)
		return -1;
	while ((entry = our_readdir64(dir))) {
		if (filter && !filter(entry))
			continue;
		longer = reallocarray(entries, count + 1, sizeof(void *));
		if (!longer)
			goto err;
		entries = longer;
		entries[count] = malloc(entry->d_reclen);
		if (!entries[count])
			goto err;
		memcpy(entries[count++], entry, entry->d_reclen);
	}
	our_closedir(dir);
	if (compare && count)
		qsort(entries, count, sizeof(void *), compare);
	*result = entries;
	return count;

err:
	while (count)
		free(entries[--count]);
	free(entries);
	our_closedir(dir);
	errno = ENOMEM;
	return -1;
}

LIBC_CALL(int, scandir,
	  (const char *path, struct dirent64 ***result, filter_fn *filter, compare_fn *compare))
{
	return (shm_file_find(path) ? scan : next_scandir())(path, result, filter, compare);
}

LIBC_CALL(int, scandir64,
	  (const char *path, struct dirent64 ***result, filter_fn *filter, compare_fn *compare))
{
	return (shm_file_find(path) ? scan : next_scandir64())(path, result, filter, compare);
}
