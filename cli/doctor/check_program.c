// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Whether one program would be traced. */
#include <stdlib.h>
#include <string.h>

#include "cli/doctor/checkup.h"
#include "config.h"

/* Returns whether there is more to say. */
static bool check_kind(const struct program *program)
{
	const char *path = program->path;

	switch (program->kind) {
	case BINARY_SCRIPT:
		say_note("%s is a script", path);
		say_fix("name the program or module that makes its verbs calls; "
			"'ibvtrace record' follows all that it starts");
		return false;
	case BINARY_FOREIGN:
		say_problem("%s is for another architecture", path);
		say_fix("use an ibverbs-trace that was built for it");
		return false;
	case BINARY_STATIC:
		say_problem("%s is linked statically, and loads no tracer", path);
		say_fix("link it to the shared libibverbs");
		return false;
	case BINARY_AUDITED:
		say_note("%s names an audit library, so listing its libraries would run its code",
			 path);
		say_fix("if you trust it, see what ldd says");
		return false;
	default:
		break;
	}
	if (!*program->unloadable.text)
		return true;
	say_problem("%s", program->unloadable.text);
	for (size_t i = 0; i < FRONT_COUNT; i++) {
		struct front front;

		front_find(&front, front_providers[i], path);
		if (front.state == FRONT_WITHOUT_LIBRARY &&
		    strstr(program->unloadable.text, front.library))
			return !say_front_fault(VERDICT_PROBLEM, front_providers[i], &front);
	}
	say_fix("set LD_LIBRARY_PATH as it is when the program runs");
	return false;
}

/* libibverbs reads its driver files only if some device has no provider yet. */
static bool reads_driver_files(const struct name_list *loaded, const struct verbs_probe *probe)
{
	for (unsigned int i = 0; i < probe->device_count; i++)
		if (strcmp(probe->devices[i].provider, "shm") != 0 &&
		    !name_list_has(loaded, probe->devices[i].provider))
			return true;
	return false;
}

static bool all_have_fronts(const struct name_list *loaded)
{
	size_t length = 1;

	for (size_t i = 0; i < FRONT_COUNT; i++)
		if (name_list_has(loaded, front_providers[i]))
			length += strlen(front_providers[i]) + 1;
	return length == strlen(loaded->text);
}

/* dlopen() searches the run path of the file that calls it. */
static void find_front(struct front *front, const struct program *program, size_t index)
{
	const char *provider = front_providers[index], *opener = program->openers[index];
	bool linked = name_list_has(&program->linked_providers, provider);

	front_find(front, provider, program->path);
	if (!linked && *opener && front->state == FRONT_ACTIVE) {
		struct front own;

		front_find(&own, provider, opener);
		/* A library may be unable to load without its program. */
		if (own.state != FRONT_NOTHING_FOUND)
			*front = own;
	}
}

/*
 * Reports on the fronts of the providers in `loaded`. Returns whether nothing is left to say, and
 * sets `*fix` to what would help otherwise.
 */
static bool check_fronts(const struct program *program, const struct name_list *loaded,
			 enum verdict verdict, const char **fix)
{
	struct front fronts[FRONT_COUNT] = {};
	bool active = false, said = false;

	*fix = FIX_PRELOAD;
	for (size_t i = 0; i < FRONT_COUNT; i++) {
		if (name_list_has(loaded, front_providers[i]))
			find_front(&fronts[i], program, i);
		/* Once in, the tracer hooks every provider that the program is linked to. */
		active |= fronts[i].state == FRONT_ACTIVE &&
			  name_list_has(&program->linked_providers, front_providers[i]);
	}
	for (size_t i = 0; i < FRONT_COUNT; i++) {
		if (fronts[i].state == FRONT_ACTIVE) {
			say_ok("the tracer comes with %s, through the front of " AUTOLOAD_PACKAGE,
			       fronts[i].library);
			said = true;
		} else if (fronts[i].state == FRONT_NOT_INSTALLED) {
			*fix = FIX_PRELOAD ", or install " AUTOLOAD_PACKAGE;
		} else {
			said |= say_front_fault(active ? VERDICT_NOTE : verdict, front_providers[i],
						&fronts[i]);
		}
	}
	return active || (said && all_have_fronts(loaded));
}

static void check_middleware(const struct program *program)
{
	struct front front;

	front_find(&front, "mlx5", program->path);
	if (front.state == FRONT_ACTIVE) {
		say_ok("it uses %s, whose plug-ins get the tracer from " AUTOLOAD_PACKAGE
		       " unless they bring their own provider",
		       program->middleware);
		return;
	}
	say_note("it uses %s, whose plug-ins may load a provider themselves", program->middleware);
	if (!say_front_fault(VERDICT_NOTE, "mlx5", &front))
		say_fix(FIX_PRELOAD ", or install " AUTOLOAD_PACKAGE);
}

static void check_own_providers(const struct program *program, const struct verbs_probe *probe)
{
	bool linked = *program->linked_providers.text;
	const struct name_list *loaded =
		linked ? &program->linked_providers : &program->opened_providers;
	const char *how = linked ? "is linked to" : "may dlopen()", *fix;
	enum verdict verdict = reads_driver_files(loaded, probe) ? VERDICT_NOTE : VERDICT_PROBLEM;
	int length = (int)strlen(loaded->text) - 2;

	if (!*loaded->text)
		return;
	if (!program->privileged &&
	    strstr(getenv("LD_PRELOAD") ?: "", "libtrace" PROVIDER_SUFFIX)) {
		say_ok("it %s a provider (%.*s), and the loader is preloaded", how, length,
		       loaded->text + 1);
		return;
	}
	if (check_fronts(program, loaded, verdict, &fix))
		return;
	checkup_say(verdict,
		    "it %s a provider (%.*s), and so reads no driver file on that hardware", how,
		    length, loaded->text + 1);
	say_fix("%s", fix);
}

void check_program(const struct program *program, const struct verbs_probe *probe)
{
	checkup_begin("program");
	if (!check_kind(program))
		return;
	if (*program->libibverbs)
		say_ok("%s is linked to libibverbs", program->path);
	else if (program->opens_libibverbs)
		say_ok("%s may dlopen() libibverbs", program->path);
	else if (!program->middleware)
		say_note("%s does not use libibverbs, unless through a plug-in or a child",
			 program->path);
	if (program->middleware)
		check_middleware(program);
	check_own_providers(program, probe);
	if (program->privileged) {
		say_problem("it is set-ID or has file capabilities, and so ignores LD_PRELOAD");
		say_fix("install the driver file and record as root with --pid or --all, "
			"or run a plain copy");
	}
}
