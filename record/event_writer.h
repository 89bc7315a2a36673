/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the recorder sends to the event writer, which writes it as an event. */
#pragma once

#include "format/events/events.h"

#define EVENT_WRITER_PROGRAM "ibvtrace-witness"

struct event_writer_message {
	enum ev_type type;
	uint64_t noticed_ns; /* for an event with `late_ns`, which the event writer fills in */
	union {
		struct ev_recording_begin recording_begin;
		struct ev_recording_end recording_end;
		struct ev_process_begin process_begin;
		struct ev_process_alive process_alive;
		struct ev_process_end process_end;
		struct ev_process_state process_state;
		struct ev_thread_state thread_state;
		struct ev_process_cpu process_cpu;
		struct ev_placement placement;
		struct ev_job_signal job_signal;
		struct ev_command_end command_end;
	} event;
};
