// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/doctor/front.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/libraries.h"
#include "util/text.h"

/* How the name begins of the library through which a front starts the tracer. */
#define STARTER "libibvtrace-autoload-"

const char *const front_providers[FRONT_COUNT] = { "efa", "mlx5" };

bool binary_is_front(const struct binary *binary)
{
	return binary_mentions(binary, STARTER);
}

static bool file_is_front(const char *path)
{
	struct binary binary;
	struct error ignored;
	bool is_front;

	if (binary_open(&binary, path, &ignored))
		return false;
	is_front = binary_is_front(&binary);
	binary_close(&binary);
	return is_front;
}

/* The package's file in ld.so.conf.d outlasts its removal, so the front itself is looked for. */
static bool is_installed(const char *soname)
{
	char folder[PATH_MAX], path[PATH_MAX + NAME_MAX];
	bool found = false;
	glob_t lists = {};

	glob("/etc/ld.so.conf.d/*ibverbs-trace.conf", 0, NULL, &lists);
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		FILE *list = fopen(lists.gl_pathv[i], "re");

		while (list && !found && fscanf(list, " %4095[^\n]", folder) == 1) {
			snprintf(path, sizeof(path), "%s/%s", folder, soname);
			found = *folder == '/' && file_is_front(path);
		}
		if (list)
			fclose(list);
	}
	globfree(&lists);
	return found;
}

struct front_search {
	char soname[32], starter[64];
	bool has_front, has_starter;
	struct front *result;
};

static void note_library(void *argument, const char *name, const char *path)
{
	struct front_search *search = argument;

	search->has_starter |= !strcmp(name, search->starter);
	if (strcmp(name, search->soname) != 0)
		return;
	if (file_is_front(path))
		search->has_front = true;
	else
		text_copy(search->result->library, PATH_MAX, path);
}

/* Only a front asks for the provider by its path, which the refusal then quotes. */
static bool lacks_library(struct front *front, const char *soname, const char *refusal)
{
	const char *quoted = strstr(refusal, "libraries: /");

	return quoted && sscanf(quoted, "libraries: %4095[^:]", front->library) == 1 &&
	       !strcmp(basename(front->library), soname) && access(front->library, R_OK);
}

/* Any library that is not a front gives FRONT_BEHIND_CACHE or FRONT_NOT_INSTALLED. */
static enum front_state ask_linker(struct front *front, const char *provider, const char *file,
				   bool without_library_path)
{
	struct front_search search = { .result = front };
	const struct library_query query = { file, search.soname, without_library_path,
					     note_library, &search };
	struct error refusal, ignored;

	snprintf(search.soname, sizeof(search.soname), "lib%s.so.1", provider);
	snprintf(search.starter, sizeof(search.starter), STARTER "%s.so", provider);
	*front->library = 0;
	if (libraries_list(&query, &refusal, &ignored))
		return FRONT_NOTHING_FOUND;
	if (*refusal.text)
		return lacks_library(front, search.soname, refusal.text) ? FRONT_WITHOUT_LIBRARY :
									   FRONT_NOTHING_FOUND;
	if (search.has_front)
		return search.has_starter ? FRONT_ACTIVE : FRONT_WITHOUT_TRACER;
	if (!*front->library)
		return FRONT_NOTHING_FOUND;
	return is_installed(search.soname) ? FRONT_BEHIND_CACHE : FRONT_NOT_INSTALLED;
}

void front_find(struct front *front, const char *provider, const char *file)
{
	char self[PATH_MAX] = "";
	struct front other;

	*front = (struct front){ FRONT_NOTHING_FOUND };
	if (!realpath("/proc/self/exe", self))
		return;
	front->state = ask_linker(front, provider, file ?: self, false);
	if (front->state != FRONT_BEHIND_CACHE)
		return;
	/* Take away one cause at a time, until the front is found. */
	if (ask_linker(&other, provider, file ?: self, true) == FRONT_ACTIVE)
		front->state = FRONT_BEHIND_LIBRARY_PATH;
	else if (file && ask_linker(&other, provider, self, true) == FRONT_ACTIVE)
		front->state = FRONT_BEHIND_RUN_PATH;
}
