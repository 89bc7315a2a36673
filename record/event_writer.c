// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The event writer, installed as ibvtrace-witness, writes the recorder's own events, such as
 * process_end. It is a program apart because linking to lttng-ust makes a program register with the
 * session daemon before main(), and the recorder may have yet to start that daemon.
 *
 * Its standard input is a packet socket. It first sends one byte, which says whether it is being
 * recorded. Then it writes each struct event_writer_message that it receives, until end of file. It
 * answers a packet of any other size with one byte, to show that all before it has been written.
 */
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/event_writer.h"
#include "trace/lttng/writer.h"
#include "util/clock.h"

int main(void)
{
	const struct writer *writer = writer_create("host", WRITER_CLASS(HOST));
	char recorded = writer && writer_enabled(writer, EV_PROCESS_END);
	struct event_writer_message message;

	/* When a whole job is told to end, the ends of its processes are still to be written. */
	signal(SIGTERM, SIG_IGN);
	if (send(STDIN_FILENO, &recorded, 1, MSG_NOSIGNAL) != 1 || !recorded)
		return 1;
	for (ssize_t size; (size = recv(STDIN_FILENO, &message, sizeof(message), 0)) > 0;) {
		if (size != sizeof(message)) {
			send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
			continue;
		}
		if (message.type == EV_PROCESS_END)
			message.event.process_end.late_ns = clock_now_ns() - message.noticed_ns;
		if (message.type == EV_JOB_SIGNAL)
			message.event.job_signal.late_ns = clock_now_ns() - message.noticed_ns;
		writer_emit(writer, message.type, "", &message.event);
	}
	return 0;
}
