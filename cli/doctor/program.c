// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/doctor/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/doctor/libraries.h"
#include "util/paths.h"
#include "util/text.h"

/* The providers that have an API of their own, and so a library that programs load. */
static const char *const providers[] = { "efa", "hns", "ionic", "mana", "mlx4", "mlx5" };

static const struct {
	const char *library, *name;
} middlewares[] = {
	{ "libuct.so", "UCX" },
	{ "libfabric.so", "libfabric" },
	{ "libmpi.so", "MPI" },
};

bool name_list_has(const struct name_list *list, const char *name)
{
	char word[NAME_MAX];

	snprintf(word, sizeof(word), " %s ", name);
	return strstr(list->text, word) != NULL;
}

static void name_list_add(struct name_list *list, const char *name)
{
	size_t length = strlen(list->text);

	if (!name_list_has(list, name))
		snprintf(list->text + length, sizeof(list->text) - length, "%s%s ",
			 length ? "" : " ", name);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* A library's name inside a file is a dependency, or else an argument for dlopen(). */
static void note_mentions(struct program *program, const struct binary *binary, const char *path)
{
	program->opens_libibverbs |= binary_mentions(binary, "libibverbs.so");
	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		char library[32];

		snprintf(library, sizeof(library), "lib%s.so", providers[i]);
		if (!binary_mentions(binary, library))
			continue;
		name_list_add(&program->opened_providers, providers[i]);
		for (size_t j = 0; j < FRONT_COUNT; j++)
			if (!strcmp(front_providers[j], providers[i]) && !*program->openers[j] &&
			    binary_kind(binary) == BINARY_DYNAMIC)
				text_copy(program->openers[j], PATH_MAX, path);
	}
}

static void note_library(void *argument, const char *name, const char *path)
{
	struct program *program = argument;
	struct binary binary;
	struct error ignored;
	char provider[64];

	if (starts_with(name, "libibverbs.so")) {
		text_copy(program->libibverbs, sizeof(program->libibverbs), path);
		return;
	}
	/* Ours name libibverbs and the providers' call only to hook them. */
	if (starts_with(name, "libibprof.so") || starts_with(name, "libibvtrace-"))
		return;
	for (size_t i = 0; !program->middleware && i < ARRAY_SIZE(middlewares); i++)
		if (starts_with(name, middlewares[i].library))
			program->middleware = middlewares[i].name;
	if (binary_open(&binary, path, &ignored))
		return;
	/* Every provider registers itself by this call. */
	if (binary_mentions(&binary, "verbs_register_driver_") &&
	    sscanf(name, "lib%63[^.-]", provider) == 1)
		name_list_add(&program->linked_providers, provider);
	else if (!binary_is_front(&binary))
		note_mentions(program, &binary, path);
	binary_close(&binary);
}

static int list_libraries(struct program *program, struct error *error)
{
	const struct library_query query = { program->path, .found = note_library,
					     .argument = program };

	return libraries_list(&query, &program->unloadable, error);
}

/* The kernel heeds a set-ID bit only if it changes who we are, and root has every capability. */
static bool is_privileged(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return false;
	return ((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
	       ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid()) ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

int program_inspect(struct program *program, const char *name, struct error *error)
{
	char found[PATH_MAX];
	struct binary binary;

	memset(program, 0, sizeof(*program));
	if (!strchr(name, '/') && paths_find_program(name, found))
		name = found;
	else if (!strchr(name, '/') && access(name, F_OK))
		return error_set(error, "there is no program %s on the PATH", name);
	if (!realpath(name, program->path))
		return error_errno(error, "cannot read %s", name);
	if (binary_open(&binary, program->path, error))
		return -1;
	program->kind = binary_kind(&binary);
	program->privileged = is_privileged(program->path);
	note_mentions(program, &binary, program->path);
	binary_close(&binary);
	if (program->kind == BINARY_UNKNOWN)
		return error_set(error, "%s is not a program, or is damaged", name);
	return program->kind == BINARY_DYNAMIC ? list_libraries(program, error) : 0;
}
