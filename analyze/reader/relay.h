/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an LTTng relay daemon offers to live viewers. */
#pragma once

#include "util/error.h"

/*
 * Calls `found` with the URL of each live session of the relay at net://HOST[:PORT]. It may wait
 * long for a host that does not answer. Returns 0 or -1.
 */
int relay_list_sessions(const char *url, void (*found)(void *data, const char *session_url),
			void *data, struct error *error);
