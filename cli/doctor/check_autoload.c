// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The package ibverbs-trace-autoload, whose fronts bring the tracer in with libmlx5 and libefa. */
#include <string.h>

#include "cli/doctor/checkup.h"
#include "config.h"

static void say_bypassed(enum verdict verdict, const struct front *front, const char *cause)
{
	checkup_say(verdict, "%s leads to %s, and so bypasses the front of " AUTOLOAD_PACKAGE,
		    cause, front->library);
}

bool say_front_fault(enum verdict verdict, const char *provider, const struct front *front)
{
	switch (front->state) {
	case FRONT_WITHOUT_LIBRARY:
		say_problem("lib%s.so.1 is a front of " AUTOLOAD_PACKAGE
			    " whose real library, %s, is missing, so no program can load it",
			    provider, front->library);
		say_fix("install that library or remove the front; into a container, bind the "
			"host's real library and not its front");
		return true;
	case FRONT_WITHOUT_TRACER:
		checkup_say(verdict, "the front for %s cannot find the tracer", front->library);
		say_fix("install " AUTOLOAD_PACKAGE " again; in a container, install it there");
		return true;
	case FRONT_BEHIND_LIBRARY_PATH:
		say_bypassed(verdict, front, "LD_LIBRARY_PATH");
		say_fix("take that folder out of it, or use 'ibvtrace record' or LD_PRELOAD");
		return true;
	case FRONT_BEHIND_RUN_PATH:
		say_bypassed(verdict, front, "its RPATH or RUNPATH");
		say_fix(FIX_PRELOAD);
		return true;
	case FRONT_BEHIND_CACHE:
		say_bypassed(verdict, front, "/etc/ld.so.cache");
		say_fix("run ldconfig; if ld.so.conf lists that folder first, use 'ibvtrace record' "
			"or LD_PRELOAD");
		return true;
	default:
		return false;
	}
}

static bool has_device(const struct verbs_probe *probe, const char *provider)
{
	for (unsigned int i = 0; i < probe->device_count; i++)
		if (!strcmp(probe->devices[i].provider, provider))
			return true;
	return false;
}

void check_autoload(const struct verbs_probe *probe)
{
	bool present = false, wanted = false;

	if (!ENABLE_LTTNG)
		return;
	checkup_begin("autoload");
	for (size_t i = 0; i < FRONT_COUNT; i++) {
		const char *provider = front_providers[i];
		struct front front;

		front_find(&front, provider, NULL);
		if (front.state == FRONT_ACTIVE) {
			say_ok(AUTOLOAD_PACKAGE " is active: a front loads the tracer with %s",
			       front.library);
			present = true;
		} else if (say_front_fault(VERDICT_NOTE, provider, &front)) {
			present = true;
		} else {
			wanted |= has_device(probe, provider);
		}
	}
	if (present) {
		say_note("a front that is bound into a container without the real library breaks "
			 "the programs there; Apptainer binds the first that 'ldconfig -p' lists");
		say_fix("bind the real library by its path, or remove " AUTOLOAD_PACKAGE);
	} else if (wanted) {
		say_note(AUTOLOAD_PACKAGE " is not active, so NCCL, UCX and libfabric are traced "
					  "only with the loader preloaded");
		say_fix("for --pid, --all and plain lttng, install it (as an RPM, lib" AUTOLOAD_PACKAGE
			"), unless containers here take the host's libraries");
	} else {
		say_ok(AUTOLOAD_PACKAGE " is not active, and no device here needs it");
	}
}
