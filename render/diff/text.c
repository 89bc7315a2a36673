// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/text.h"
#include "render/diff/diff.h"
#include "render/timestamp.h"
#include "util/units.h"

#define USUAL_CHANGES 20

static void write_run(FILE *out, const char *title, const char *path, const struct run_summary *run)
{
	struct timestamp start = timestamp_of(run->start);

	fprintf(out, "%-8s", title);
	text_write(out, path, TEXT_TERMINAL);
	fprintf(out, ": %zu process%s, %s, %s from %.10s %.8s UTC\n", run->processes.count,
		run->processes.count == 1 ? "" : "es", phrase_count(run->qps, "QP").text,
		format_ns(run->duration).text, start.text, start.text + 11);
}

static void write_change(FILE *out, const struct run_change *change, bool colour)
{
	static const char *const colours[] = { "\033[1m", "\033[1;32m", "\033[1;33m",
					       "\033[1;31m" };

	fprintf(out, "%s%-7s%s  ", colour ? colours[change->verdict] : "",
		change->verdict == VERDICT_CLEARLY_WORSE ? "WORSE" : verdict_name(change->verdict),
		colour ? "\033[0m" : "");
	text_write(out, change->who.text, TEXT_TERMINAL);
	fputs(change->who.text[0] ? ": " : "", out);
	text_write(out, change->summary, TEXT_TERMINAL);
	fputc('\n', out);
	for (int i = 0; i < CHANGE_CAUSES && change->causes[i]; i++) {
		const struct run_change *cause = change->causes[i];

		fprintf(out, "%9s%s ", "", i ? "or:" : "Possible cause:");
		if (cause->who.text[0] && strcmp(cause->who.text, change->who.text) != 0) {
			text_write(out, cause->who.text, TEXT_TERMINAL);
			fputs(": ", out);
		}
		text_write(out, cause->summary, TEXT_TERMINAL);
		fputc('\n', out);
	}
}

void run_diff_write_text(const struct run_diff *diff, FILE *out,
			 const struct diff_text_options *options)
{
	size_t count = diff->changes.count,
	       shown = options->all ? count : MIN(count, USUAL_CHANGES);

	write_run(out, "BEFORE", options->paths[BEFORE], &diff->runs[BEFORE]);
	write_run(out, "AFTER", options->paths[AFTER], &diff->runs[AFTER]);
	array_for_each(&diff->notes, note)
		fprintf(out, "%s\n", note->text);
	fputc('\n', out);
	for (size_t i = 0; i < shown; i++)
		write_change(out, &diff->changes.items[i], options->colour);
	if (shown < count)
		fprintf(out, "... and %s (--all shows them)\n",
			phrase_count(count - shown, "smaller change").text);
	if (!count)
		fputs("No change stands out from the noise.\n", out);
	else
		fprintf(out, "\nAFTER is %sclearly worse.\n", diff->clearly_worse ? "" : "not ");
}
