// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/top/monitor.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/top/screen.h"
#include "util/clock.h"

#define BATCH_WIDTH 120
/* A signal that comes just before a wait is noticed within this time. */
#define LONGEST_WAIT_NS (250 * NS_PER_MS)
/* The first table waits this much longer for figures, which a session with no program never has. */
#define WARM_UP_NS (3 * NS_PER_S)
/* And this much if it would be empty although processes are being recorded. */
#define LONGEST_WARM_UP_NS (30 * NS_PER_S)

struct monitor {
	const struct monitor_request *request;
	struct live_sessions sessions;
	struct board board;
	bool has_shown;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
	interrupted = true;
}

static void catch_signals(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE };

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &(struct sigaction){ .sa_handler = interrupt }, NULL);
}

static const char *status_of(const struct monitor *monitor)
{
	if (monitor->sessions.status.text[0] || monitor->board.rows.count)
		return monitor->sessions.status.text;
	if (!monitor->has_shown && sessions_processes_expected(&monitor->sessions))
		return "waiting for the first figures";
	return "no traced program yet; `ibvtrace doctor` tells why one is not traced";
}

static int print_board(const struct monitor *monitor, struct error *error)
{
	const struct board *board = &monitor->board;
	char line[BOARD_LINE_SIZE];

	board_summary(board, line);
	puts(line);
	board_titles(board, BATCH_WIDTH, line);
	puts(line);
	array_for_each(&board->rows, row) {
		board_row(board, *row, BATCH_WIDTH, line);
		puts(line);
	}
	putchar('\n');
	/* A reader such as `head` has had enough, and its SIGPIPE ends the loop. */
	if (cli_flush_output(error))
		return errno == EPIPE ? 0 : -1;
	if (monitor->sessions.status.text[0])
		log_message("%s", monitor->sessions.status.text);
	return 0;
}

static int show(struct monitor *monitor, struct error *error)
{
	const struct live_sessions *sessions = &monitor->sessions;

	if (board_fill(&monitor->board, sessions->feeds.items, sessions->feeds.count))
		return error_set(error, "out of memory");
	if (monitor->request->batch)
		return print_board(monitor, error);
	screen_draw(&monitor->board, status_of(monitor));
	return 0;
}

static bool first_table_waits(const struct live_sessions *sessions, uint64_t late_ns)
{
	size_t shown = sessions_processes_shown(sessions);
	size_t expected = sessions_processes_expected(sessions);

	if (expected && !shown)
		return late_ns < LONGEST_WARM_UP_NS;
	return late_ns < WARM_UP_NS && (shown < expected || !sessions_have_figures(sessions));
}

static int loop(struct monitor *monitor, struct error *error)
{
	const struct monitor_request *request = monitor->request;
	struct pollfd keys = { request->batch ? -1 : STDIN_FILENO };
	uint64_t now = clock_now_ns(), due = now + request->sessions.interval_ns, shown = 0;
	const uint64_t first_due = due;

	if (!request->batch && show(monitor, error))
		return -1;
	while (!interrupted && !monitor->sessions.over &&
	       (!request->count || shown < request->count)) {
		uint64_t wait = due - now < LONGEST_WAIT_NS ? due - now : LONGEST_WAIT_NS;
		enum screen_request asked;
		bool is_due;

		if (sessions_wait(&monitor->sessions, &keys, wait, error))
			return -1;
		asked = request->batch ? SCREEN_NOTHING : screen_read_keys(&monitor->board);
		if (asked == SCREEN_QUIT || keys.revents & (POLLHUP | POLLERR | POLLNVAL))
			break;
		now = clock_now_ns();
		if (now >= due && !shown && first_table_waits(&monitor->sessions, now - first_due))
			due = now + LONGEST_WAIT_NS;
		is_due = now >= due;
		if (is_due)
			due = now + request->sessions.interval_ns;
		is_due &= !screen_paused();
		shown += is_due;
		monitor->has_shown = shown;
		if ((is_due || asked == SCREEN_REDRAW || monitor->sessions.over) &&
		    show(monitor, error))
			return -1;
	}
	return 0;
}

int monitor_run(const struct monitor_request *request, struct error *error)
{
	struct monitor monitor = {
		request,
		.board = { request->sort, .pids = request->sessions.pids,
			   .pid_count = request->sessions.url ? request->sessions.pid_count : 0 },
	};
	struct error later;
	int result;

	setlocale(LC_CTYPE, "");
	if (sessions_open(&monitor.sessions, &request->sessions, error))
		return -1;
	catch_signals();
	result = request->batch ? 0 : screen_open(cli_use_colour(stdout), error);
	if (!result) {
		result = loop(&monitor, error);
		if (!request->batch)
			screen_close();
	}
	if (!result && monitor.sessions.over)
		log_message("%s", request->sessions.url ?
					  "the session has ended" :
					  "the recording has ended with its processes");
	board_free(&monitor.board);
	return sessions_close(&monitor.sessions, result ? &later : error) ?: result;
}
