/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Children and temporary files that must not outlive a program that a signal ends. The handler
 * itself kills and removes them, so no long loop has to look for a flag. Not thread safe.
 */
#pragma once

#include "util/subprocess.h"

/* It must stay in place while it is listed. Either pointer may be NULL. */
struct cleanup {
	struct subprocess *child;
	const char *path; /* a file or a folder; may be empty */
	struct cleanup *next;
};

/* From now on, SIGHUP, SIGINT, SIGPIPE and SIGTERM clean up first, unless they are ignored. */
void cleanup_on_signals(void);

void cleanup_add(struct cleanup *cleanup);
/* Only takes it off the list, if it is there. */
void cleanup_forget(struct cleanup *cleanup);

/* Those signals wait between these two, as while something is made and listed. They nest. */
void cleanup_hold(void);
void cleanup_release(void);
