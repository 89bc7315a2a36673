// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/doctor/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "util/subprocess.h"

/* Lines are "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)"; any without a tab is a complaint. */
static void read_line(const struct library_query *query, char *line, struct error *refusal)
{
	char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

	line[strcspn(line, "\n")] = 0;
	if (*line != '\t' || (arrow && !strcmp(arrow, " => not found"))) {
		error_set(refusal, "%s", line + (*line == '\t'));
	} else if (address && address > line + 1) {
		address[-1] = 0;
		if (arrow)
			*arrow = 0;
		query->found(query->argument, basename(line + 1), arrow ? arrow + 4 : line + 1);
	}
}

static int prepare_linker(void *argument, struct error *error)
{
	const struct library_query *query = argument;

	unsetenv("LD_PRELOAD");
	unsetenv("LD_AUDIT");
	unsetenv("LD_DEBUG");
	if (query->also)
		setenv("LD_PRELOAD", query->also, 1);
	if (query->without_library_path)
		unsetenv("LD_LIBRARY_PATH");
	alarm(30);
	return 0;
}

/* Our own dynamic linker lists them, since the one that a file names may be anything. */
int libraries_list(const struct library_query *query, struct error *refusal, struct error *error)
{
	const char *argv[] = { "ld.so", "--list", query->file, NULL };
	const struct subprocess_program program = { argv, .in_child = prepare_linker,
						    .argument = (void *)query };
	char *line = NULL;
	size_t size = 0;
	Dl_info linker;
	FILE *list;
	int status;

	*refusal->text = 0;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (dladdr((void *)getauxval(AT_BASE), &linker))
		argv[0] = linker.dli_fname;
	list = subprocess_capture(program, &status, error);
	if (!list)
		return error_wrap(error, "cannot list the libraries of %s", query->file);
	while (getline(&line, &size, list) > 0)
		read_line(query, line, refusal);
	free(line);
	fclose(list);
	if (!status)
		*refusal->text = 0;
	else if (!*refusal->text)
		error_set(refusal, "the dynamic linker cannot load it");
	return 0;
}
