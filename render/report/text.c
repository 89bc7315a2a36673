// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The text report: its heading, findings and plots. The tables are in text_tables.c. */
#include "render/report/text.h"

#include <inttypes.h>

#include "render/place.h"
#include "render/report/digests.h"
#include "render/timestamp.h"
#include "util/text.h"
#include "util/units.h"

#define PLOT_WIDTH 48
/* Fewer requests than this make no curve worth drawing. */
#define PLOT_LEAST_REQUESTS 100

static void write_count(FILE *out, uint64_t count, const char *thing, const char *things)
{
	fprintf(out, "%" PRIu64 " %s", count, count == 1 ? thing : things);
}

void text_write_rest(const struct text_writer *writer, size_t rest, const char *thing,
		     const char *things)
{
	if (rest)
		fprintf(writer->out, "... and %zu more %s%s\n", rest, rest == 1 ? thing : things,
			writer->options->rows == SIZE_MAX ? "" : " (--all shows them)");
}

static void write_clocks(const struct text_writer *writer)
{
	const struct model_host *furthest = NULL;
	size_t count, moved = 0;
	const struct model_host *const *hosts = model_hosts(writer->report->analysis.model, &count);

	for (size_t i = 0; i < count; i++) {
		if (!hosts[i]->clock_offset)
			continue;
		moved++;
		if (!furthest || llabs(hosts[i]->clock_offset) > llabs(furthest->clock_offset))
			furthest = hosts[i];
	}
	if (!furthest)
		return;
	fputs("The clock of ", writer->out);
	text_write(writer->out, furthest->name, TEXT_TERMINAL);
	fprintf(writer->out, " was %s %s", format_ns(llabs(furthest->clock_offset)).text,
		furthest->clock_offset < 0 ? "ahead" : "behind");
	if (moved > 1)
		fprintf(writer->out, ", the furthest of %zu", moved);
	fputs("; times are corrected.\n", writer->out);
}

static void write_drift(const struct text_writer *writer)
{
	size_t count;
	const struct model_host *const *hosts = model_hosts(writer->report->analysis.model, &count);
	double least = 0, most = 0;

	for (size_t i = 0; i < count; i++) {
		least = MIN(least, hosts[i]->clock_drift);
		most = MAX(most, hosts[i]->clock_drift);
	}
	if (most - least >= 1e-6)
		fprintf(writer->out,
			"The clocks drifted apart by up to %.0f ppm; times are corrected.\n",
			(most - least) * 1e6);
}

static void write_heading(const struct text_writer *writer)
{
	const struct stats *stats = writer->stats;
	const struct reader_totals *read = stats->read;
	uint32_t hosts = reader_host_count(writer->report->reader);
	size_t unsearched = model_unsearched_qps(writer->report->analysis.model);
	struct timestamp start = timestamp_of(read->first_time);
	FILE *out = writer->out;

	write_count(out, read->events, "event", "events");
	fprintf(out, " in %s on ", format_ns(report_time(writer->report, read->last_time)).text);
	if (hosts == 1)
		text_write(out, reader_host_name(writer->report->reader, 0), TEXT_TERMINAL);
	else
		write_count(out, hosts, "host", "hosts");
	fprintf(out, ", from %.10s %.8s UTC", start.text, start.text + 11);
	if (stats->filter->description) {
		fputs("\nFiltered by ", out);
		text_write(out, stats->filter->description, TEXT_TERMINAL);
	}
	fputs(": ", out);
	write_count(out, stats->processes.count, "process, ", "processes, ");
	write_count(out, stats->qps.count, "QP\n", "QPs\n");
	if (read->lost) {
		fputs(read->lost_is_lower_bound ? "At least " : "", out);
		write_count(out, read->lost, "event was", "events were");
		fputs(" lost, so counts are lower bounds.\n", out);
	} else if (read->causes & 1U << GAP_MISSING) {
		fputs("Some events are missing, so counts are lower bounds.\n", out);
	} else if (read->causes & 1U << GAP_UNCONFIRMED) {
		fputs("Some events may be missing, so counts are lower bounds.\n", out);
	} else if (read->lost_is_lower_bound) {
		fputs("Some events were overwritten or cannot be read, so counts are lower bounds.\n",
		      out);
	} else if (reader_incomplete(writer->report->reader)) {
		fputs("Part of the input cannot be read, so counts are lower bounds.\n", out);
	}
	if (stats->total.sends.sampled || stats->total.recvs.sampled)
		fputs("\"*\" marks counts from sampling, \"~\" estimates, and \"-\" what is unknown.\n",
		      out);
	else if (stats->qps.count && !stats->total.sends.bytes_known)
		fputs("The trace lacks the posts or the completions; \"-\" marks what is unknown.\n",
		      out);
	text_write_digests(out, writer->report);
	write_clocks(writer);
	write_drift(writer);
	if (unsearched) {
		fputs("Too many QPs share a number: the search for a peer was given up for ", out);
		write_count(out, unsearched, "QP.\n", "QPs.\n");
	}
	array_for_each(&writer->report->notes.sentences, sentence)
		fprintf(out, "%s\n", sentence->text);
}

void text_write_indented(FILE *out, const char *line)
{
	if (!line[0])
		return;
	fputs("  ", out);
	text_write(out, line, TEXT_TERMINAL);
	fputc('\n', out);
}

void text_write_finding(FILE *out, const struct finding *finding, bool whole, bool colour)
{
	static const char *const colours[] = { "\033[1;31m", "\033[1;33m", "\033[1;36m" };
	struct place_text place = finding_place(finding);

	fprintf(out, "%s%s  %s%s  ", colour ? colours[finding->severity] : "",
		severity_name(finding->severity), finding->rule, colour ? "\033[0m" : "");
	if (place.text[0] && !finding->names_place) {
		text_write(out, place.text, TEXT_TERMINAL);
		fputs(", ", out);
	}
	text_write(out, finding->summary, TEXT_TERMINAL);
	fputc('\n', out);
	for (size_t i = 0; whole && i < finding->evidence_count; i++)
		text_write_indented(out, finding->evidence[i]);
	if (whole)
		text_write_indented(out, finding->advice);
}

static void write_findings(const struct text_writer *writer)
{
	const struct report *report = writer->report;
	size_t count = report->findings.count;
	size_t whole = text_rows(writer, count, 3), shown = text_rows(writer, count, 6);

	if (!count)
		fputs(hidden_findings(&report->notes) ? "\nThe filter hides every finding.\n" :
							"\nNo findings.\n",
		      writer->out);
	for (size_t i = 0; i < shown; i++) {
		fputs(i <= whole ? "\n" : "", writer->out);
		text_write_finding(writer->out, report->findings.items[i], i < whole,
				   writer->options->colour);
	}
	text_write_rest(writer, count - shown, "finding", "findings");
}

/* Writes one line of bars, and returns the largest value. */
static double write_plot(const struct text_writer *writer, const char *title, const double *values,
			 unsigned int count)
{
	static const char *const bars[2][9] = {
		{ " ", "_", ".", ":", "-", "=", "+", "*", "#" },
		{ " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" },
	};
	double peak = 0;

	for (unsigned int i = 0; i < count; i++)
		peak = MAX(peak, values[i]);
	fprintf(writer->out, "%-12s|", title);
	for (unsigned int i = 0; i < count; i++)
		fputs(bars[writer->options->unicode]
			  [values[i] > 0 ? 1 + (int)(7.49 * values[i] / peak) : 0],
		      writer->out);
	fputs("| ", writer->out);
	return peak;
}

static void write_plots(const struct text_writer *writer)
{
	const struct traffic *total = &writer->stats->total;
	struct series_view view = series_view(&writer->stats->series, PLOT_WIDTH);
	double bytes[PLOT_WIDTH], sends[PLOT_WIDTH], latencies[PLOT_WIDTH], peak;
	uint64_t byte_rate, send_rate, latency;
	FILE *out = writer->out;

	if (total->sends.delivered < PLOT_LEAST_REQUESTS ||
	    !traffic_rate(total, total->sends.delivered_bytes, &byte_rate) ||
	    !traffic_rate(total, total->sends.delivered, &send_rate))
		return;
	for (unsigned int i = 0; i < view.count; i++) {
		struct series_bin sum;

		series_step(&view, i, &sum);
		bytes[i] = (double)sum.delivered_bytes * NS_PER_S / (double)view.interval;
		sends[i] = (double)sum.delivered * NS_PER_S / (double)view.interval;
		latencies[i] = series_percentile(&sum, 99, &latency) ? (double)latency : 0;
	}
	fputc('\n', out);
	if (total->sends.bytes_known) {
		peak = write_plot(writer, "Bandwidth", bytes, view.count);
		fprintf(out, "mean %s/s, peak %s/s\n", format_bytes(byte_rate).text,
			format_bytes((uint64_t)MIN(peak, 0x1p63)).text);
	}
	peak = write_plot(writer, "Sends", sends, view.count);
	fprintf(out, "mean %s/s, peak %s/s\n", format_count((double)send_rate).text,
		format_count(peak).text);
	if (total->latency->count) {
		latency = histogram_percentile(total->latency, 99);
		peak = write_plot(writer, "Latency p99", latencies, view.count);
		/* A step's buckets are coarser, which can put the peak below the overall p99. */
		fprintf(out, "overall %s, peak %s\n", format_ns(latency).text,
			format_ns(MAX((uint64_t)peak, latency)).text);
	}
	fprintf(out, "%13s%s from %.6f s\n", "", format_ns(view.interval * view.count).text,
		(double)report_time(writer->report, view.series->start) / NS_PER_S);
}

static void write_registration(const struct text_writer *writer)
{
	const struct stats_registration *cost = &writer->stats->registration;

	if (!cost->count && !cost->failed)
		return;
	fputs("\nRegistered ", writer->out);
	write_count(writer->out, cost->count, "region", "regions");
	fprintf(writer->out, " of %s in all", format_bytes(cost->bytes).text);
	if (cost->failed)
		fprintf(writer->out, ", and %" PRIu64 " failed", cost->failed);
	fprintf(writer->out, "; registering and deregistering took %s.\n",
		format_ns(cost->total_ns).text);
}

static bool has_several_hosts(const struct report *report)
{
	array_for_each(&report->stats->processes, entry)
		if ((*entry)->process->host_name != (*entry)->process->host->name)
			return true;
	return reader_host_count(report->reader) > 1;
}

int report_write_text(const struct report *report, FILE *out, const struct text_options *options)
{
	struct text_writer writer = { report, report->stats, options, out,
				      has_several_hosts(report) };

	write_heading(&writer);
	write_findings(&writer);
	text_write_bottlenecks(&writer);
	text_write_job(&writer);
	text_write_qps(&writer);
	text_write_processes(&writer);
	text_write_opcodes(&writer);
	write_plots(&writer);
	text_write_slowest(&writer);
	write_registration(&writer);
	text_write_timed(&writer);
	text_write_ports(&writer);
	return writer.out_of_memory ? -1 : 0;
}
