/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The recorder's own process, and the packets between it and its starter. */
#pragma once

#include "record/recorder.h"
#include "record/registration.h"

struct worker_request {
	enum {
		WORKER_SNAPSHOT,
		WORKER_FINISH,
		WORKER_SIGNALLED,
	} kind;
	int command_status; /* or -1 if the command has not ended */
	int signal;
	uint64_t signalled_ns;
};

struct worker_reply {
	enum {
		WORKER_READY,
		WORKER_BUSY, /* still finishing, and not stuck */
		WORKER_CHECKING, /* reading the trace, for however long that takes */
		WORKER_DONE,
		WORKER_FAILED,
	} kind;
	struct error error;
	struct recorder_info info;
	char addresses[REGISTRATION_ADDRESS_SIZE];
	unsigned int descriptors; /* that each recorded process needs */
	char lttng_home[128]; /* empty unless the recorder had to choose one */
};

/* Records until it is told to finish, `socket` is closed, or there is no more to record. */
void worker_run(const struct recorder_options *options, int socket);
