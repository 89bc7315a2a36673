// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/top/board.h"

#include <inttypes.h>
#include <stdio.h>
#include <wchar.h>

#include "util/columns.h"
#include "util/text.h"
#include "util/units.h"

#define NAME_WIDTH_MIN 16
#define NAME_WIDTH_MAX 40
/* Room for a note such as REM_ACCESS_ERR, which a wide terminal gets before longer names. */
#define NOTE_WIDTH 24
#define NAME_WIDTH_FAIR 24
#define STATUS_PREFIX "IBV_WC_"

const struct cli_choice board_sorts[] = {
	{ "rate", SORT_RATE },
	{ "bandwidth", SORT_BANDWIDTH },
	{ "latency", SORT_LATENCY },
	{ "depth", SORT_DEPTH },
	{ "errors", SORT_ERRORS },
	{ "pid", SORT_PID },
	{},
};

static const struct column columns[FIGURES] = {
	[FIGURE_SENDS] = { "SEND/s", 6 },    [FIGURE_RECVS] = { "RECV/s", 6 },
	[FIGURE_SENT_BYTES] = { "TX/s", 8 }, [FIGURE_RECEIVED_BYTES] = { "RX/s", 8 },
	[FIGURE_P50] = { "P50", 7 },	     [FIGURE_P99] = { "P99", 7 },
	[FIGURE_DEPTH] = { "DEPTH", 6 },     [FIGURE_ERRORS] = { "ERRORS", 6 },
};

static struct quantity format_figure(enum figure which, double figure)
{
	if (figure < 0)
		return (struct quantity){ "-" };
	if (which == FIGURE_SENT_BYTES || which == FIGURE_RECEIVED_BYTES)
		return format_bytes(figure);
	return which == FIGURE_P50 || which == FIGURE_P99 ? format_ns(figure) :
							    format_count(figure);
}

static double weight(const struct row *row, enum board_sort sort)
{
	const double *figures = row->figures;

	switch (sort) {
	case SORT_RATE:
		return figures[FIGURE_SENDS] + figures[FIGURE_RECVS];
	case SORT_BANDWIDTH:
		return figures[FIGURE_SENT_BYTES] + figures[FIGURE_RECEIVED_BYTES];
	case SORT_LATENCY:
		return figures[FIGURE_P99];
	case SORT_DEPTH:
		return figures[FIGURE_DEPTH];
	case SORT_ERRORS:
		return figures[FIGURE_ERRORS];
	default:
		return -(double)(row->pid ?: row->qp_num);
	}
}

static int heaviest_first(const void *a, const void *b, void *data)
{
	const struct row *left = *(const struct row *const *)a,
			 *right = *(const struct row *const *)b;
	const struct board *board = data;
	double difference = weight(right, board->sort) - weight(left, board->sort);

	if (difference == 0)
		difference = (double)left->order - right->order;
	return (difference > 0) - (difference < 0);
}

static void sort_rows(struct board *board, size_t first)
{
	if (board->rows.count > first)
		qsort_r(board->rows.items + first, board->rows.count - first,
			sizeof(*board->rows.items), heaviest_first, board);
}

static bool is_wanted(const struct board *board, const struct row *process)
{
	for (size_t i = 0; i < board->pid_count; i++)
		if ((uint32_t)board->pids[i] == process->pid)
			return true;
	return !board->pid_count;
}

static int add_row(struct board *board, const struct row *row)
{
	const struct row **added = array_add(&board->rows);

	if (added)
		*added = row;
	return added ? 0 : -1;
}

static int add_processes(struct board *board, const struct feed *feed)
{
	const struct reader_totals *totals = reader_totals(feed->reader);
	const rows_t *rows = &feed->rows;

	board->lost += totals->lost;
	board->lost_is_lower_bound |= totals->lost_is_lower_bound;
	for (size_t i = 0; i < rows->count; i += 1 + rows->items[i].qp_count) {
		const struct row *process = &rows->items[i];

		if (!is_wanted(board, process))
			continue;
		if (add_row(board, process))
			return -1;
		board->several_hosts |= strcmp(process->host, board->rows.items[0]->host) != 0;
		board->processes++;
		board->qps += process->qp_count;
	}
	return 0;
}

/* Puts each process's QPs under it. */
static int add_qps(struct board *board)
{
	const struct row **processes = board->rows.items;
	int result = 0;

	memset(&board->rows, 0, sizeof(board->rows));
	for (size_t i = 0; i < board->processes && !result; i++) {
		size_t first = board->rows.count + 1;

		for (size_t j = 0; j <= processes[i]->qp_count && !result; j++)
			result = add_row(board, processes[i] + j);
		sort_rows(board, first);
	}
	free(processes);
	return result;
}

int board_fill(struct board *board, struct feed *const *feeds, size_t count)
{
	board_free(board);
	for (size_t i = 0; i < count; i++)
		if (add_processes(board, feeds[i]))
			return -1;
	sort_rows(board, 0);
	return board->processes_only ? 0 : add_qps(board);
}

void board_free(struct board *board)
{
	struct board empty = { board->sort, board->processes_only, board->pids, board->pid_count };

	free(board->rows.items);
	memcpy(board, &empty, sizeof(*board));
}

void board_summary(const struct board *board, char line[BOARD_LINE_SIZE])
{
	int length = snprintf(line, BOARD_LINE_SIZE, "ibvtrace top: %zu process%s, %zu QP%s, by %s",
			      board->processes, board->processes == 1 ? "" : "es", board->qps,
			      board->qps == 1 ? "" : "s", board_sorts[board->sort].name);

	if (board->lost || board->lost_is_lower_bound)
		snprintf(line + length, BOARD_LINE_SIZE - length, "; %s%" PRIu64 " events lost",
			 board->lost_is_lower_bound ? "at least " : "", board->lost);
}

void board_fit(char *line, int width)
{
	mbstate_t state = {};

	while (*line) {
		wchar_t character;
		ssize_t size = mbrtowc(&character, line, strlen(line), &state);
		int cells = size > 0 ? wcwidth(character) : -1;

		/* A character that the locale cannot show. */
		if (cells < 0) {
			*line = '?';
			size = cells = 1;
			state = (mbstate_t){};
		}
		if (cells > width)
			break;
		width -= cells;
		line += size;
	}
	sprintf(line, "%*s", width, "");
}

static int name_width(int width)
{
	for (int i = 0; i < FIGURES; i++)
		width -= 1 + columns[i].width;
	if (width > NAME_WIDTH_FAIR)
		width = width - NOTE_WIDTH > NAME_WIDTH_FAIR ? width - NOTE_WIDTH : NAME_WIDTH_FAIR;
	return width < NAME_WIDTH_MIN ? NAME_WIDTH_MIN :
	       width > NAME_WIDTH_MAX ? NAME_WIDTH_MAX :
					width;
}

/* Adds the figures to a line that has its name, or with NULL their titles. */
static void append_figures(char line[BOARD_LINE_SIZE], const double *figures)
{
	struct table_row cells = row_begin(fmemopen(line, BOARD_LINE_SIZE, "a"), columns);

	if (!cells.out)
		return;
	fputc(' ', cells.out);
	if (!figures)
		row_put_titles(&cells, FIGURES);
	for (int i = 0; figures && i < FIGURES; i++)
		row_put(&cells, format_figure(i, figures[i]).text);
	fclose(cells.out);
}

void board_titles(const struct board *board, int width, char line[BOARD_LINE_SIZE])
{
	sprintf(line, "%-*s", name_width(width), "PROCESS / QP");
	append_figures(line, NULL);
}

static void write_name(const struct board *board, const struct row *row, char *line, int width)
{
	char name[BOARD_LINE_SIZE / 4], *safe;

	if (!row->pid)
		snprintf(name, sizeof(name), "  %s %u %s", row->name, row->qp_num, row->type ?: "");
	else if (board->several_hosts)
		snprintf(name, sizeof(name), "%.*s:%u %s", (int)strcspn(row->host, "."), row->host,
			 row->pid, row->name);
	else
		snprintf(name, sizeof(name), "%u %s", row->pid, row->name);
	safe = text_escape(name, TEXT_TERMINAL);
	text_copy(line, sizeof(name), safe ?: "");
	free(safe);
	board_fit(line, width);
}

void board_row(const struct board *board, const struct row *row, int width,
	       char line[BOARD_LINE_SIZE])
{
	char *safe = NULL;

	write_name(board, row, line, name_width(width));
	append_figures(line, row->figures);
	line += strlen(line);
	if (row->sampled)
		line += sprintf(line, " sampled");
	if (row->failure)
		line += sprintf(line, " %s", row->failure + strlen(STATUS_PREFIX));
	if (row->ended)
		sprintf(line, " ended");
	else if (row->note[0] && (safe = text_escape(row->note, TEXT_TERMINAL)))
		sprintf(line, " %.*s", WAIT_NOTE_SIZE, safe);
	free(safe);
}
