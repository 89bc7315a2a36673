/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the two halves of the text report share. */
#pragma once

#include "render/report/report.h"

struct text_writer {
	const struct report *report;
	const struct stats *stats;
	const struct text_options *options;
	FILE *out;
	bool several_hosts;
	bool out_of_memory;
};

/* How many of `count` things to show, where `usual` fit on a screen. */
static inline size_t text_rows(const struct text_writer *writer, size_t count, size_t usual)
{
	return MIN(count, writer->options->rows ? writer->options->rows : usual);
}

/* Says how many things were left out, if any. */
void text_write_rest(const struct text_writer *writer, size_t rest, const char *thing,
		     const char *things);

/* Nothing if it is empty. */
void text_write_indented(FILE *out, const char *line);

/* Only its first line, unless it is to be `whole`. */
void text_write_finding(FILE *out, const struct finding *finding, bool whole, bool colour);

/* Each writes nothing if it has nothing to show, and else begins with an empty line. */
void text_write_bottlenecks(const struct text_writer *writer);
void text_write_qps(struct text_writer *writer);
void text_write_processes(struct text_writer *writer);
void text_write_job(struct text_writer *writer);
void text_write_opcodes(struct text_writer *writer);
void text_write_slowest(struct text_writer *writer);
void text_write_timed(struct text_writer *writer);
void text_write_ports(struct text_writer *writer);
