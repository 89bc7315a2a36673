/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How a process under `ibvtrace record -- COMMAND` gets itself tracked, since LTTng's PID tracker
 * does not follow children.
 *
 * RECORDER_VARIABLE holds "TOKEN:ADDRESS", with several of them between commas when one `record`
 * runs inside another. TOKEN is RECORDER_TOKEN_SIZE characters. ADDRESS is the path of a Unix
 * stream socket, or '@' and an abstract name.
 *
 * Before it first loads a trace library, and again in a child of fork() before its first event,
 * the process connects and sends a struct recorder_hello. The recorder answers with one byte once
 * the PID is tracked. The process waits RECORDER_WAIT_MS, or LTTNG_UST_REGISTER_TIMEOUT if that is
 * longer, and keeps no descriptor.
 *
 * A process that opens a device and finds that no recording takes its events sends the same
 * message with RECORDER_UNTRACED added to its PID. That gets no answer, so the process may have
 * ended by the time it is read.
 */
#pragma once

#include <stdint.h>

#define RECORDER_VARIABLE "IBVTRACE_RECORDER"
/* Set to 1 by `record --check-buffers`. */
#define CHECK_BUFFERS_VARIABLE "IBVTRACE_CHECK_BUFFERS"
#define RECORDER_TOKEN_SIZE 32
#define RECORDER_WAIT_MS 10000
#define RECORDER_UNTRACED 0x80000000U

struct recorder_hello {
	char token[RECORDER_TOKEN_SIZE];
	uint32_t pid; /* as the process sees it, which is the `pid` of its events */
	char name[16]; /* the program's; the hello of an older tracer ends before it */
};
