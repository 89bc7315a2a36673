/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libbabeltrace2 reads every file in a trace's folder, and refuses them all if one is damaged. So
 * it is given a temporary folder instead, with links to the metadata and to the wanted streams'
 * files. In place of a damaged file it gets a copy of that file's intact packets.
 */
#pragma once

#include <limits.h>

#include "analyze/reader/catalog.h"
#include "util/cleanup.h"

/* It must not move while it has a folder or a child. */
struct tempdir {
	char path[PATH_MAX / 2]; /* empty if there is none */
	bool small; /* little will be put in it, so it may be in memory */
	struct cleanup cleanup;
};

/* These return 0 or -1. */
int tempdir_create(struct tempdir *tempdir, struct error *error);
/* As subprocess_call(), for a decoder. A signal that removes the folder kills the child first. */
int tempdir_start_child(struct tempdir *tempdir, struct subprocess *child,
			int (*function)(void *argument, int socket), void *argument,
			struct error *error);
/* Puts the path of the trace's new folder in `folder`. */
int tempdir_add_trace(const struct tempdir *tempdir, const struct catalog_trace *trace,
		      size_t number, char folder[PATH_MAX], struct error *error);
/* src.ctf.fs gives its ports in the order of `number`. Packets before `since` are left out. */
int tempdir_add_stream(const char *folder, const struct catalog_stream *stream, size_t number,
		       uint64_t since, struct error *error);

/* Returns the descriptor of a temporary file that has no name, or -1. */
int tempdir_open_unnamed(struct error *error);

/* Returns 0, or -1 with errno set. */
int tempdir_link(const char *target, const char *path);
/* A file that a recording is still adding to may end in half a packet at any moment. */
bool file_size_is(const char *path, uint64_t size);

/* Removes the traces' folders, whose numbers count from 0. */
void tempdir_empty(const struct tempdir *tempdir);
void tempdir_remove(struct tempdir *tempdir);
