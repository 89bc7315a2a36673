// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The bottlenecks, as text and as JSON. */
#include "render/place.h"
#include "render/report/json.h"
#include "render/report/text.h"
#include "util/text.h"

static void write_bottleneck(FILE *out, const struct bottleneck *bottleneck, bool whole,
			     bool colour)
{
	const struct finding owner = { .process = bottleneck->process,
				       .device = bottleneck->device,
				       .qp = bottleneck->qp };

	fprintf(out, "%sbottleneck  %s%s  ", colour ? "\033[1;35m" : "", bottleneck->kind,
		colour ? "\033[0m" : "");
	text_write(out, finding_place(&owner).text, TEXT_TERMINAL);
	fputs(", ", out);
	text_write(out, bottleneck->summary.text, TEXT_TERMINAL);
	fputc('\n', out);
	for (size_t i = 0; whole && i < bottleneck->evidence_count; i++)
		text_write_indented(out, bottleneck->evidence[i].text);
	if (whole)
		text_write_indented(out, bottleneck->advice.text);
}

void text_write_bottlenecks(const struct text_writer *writer)
{
	const struct bottlenecks *all = &writer->report->analysis.bottlenecks;
	size_t whole = text_rows(writer, all->count, writer->report->findings.count ? 1 : 2);
	size_t shown = text_rows(writer, all->count, 4);

	for (size_t i = 0; i < shown; i++) {
		fputs(i <= whole ? "\n" : "", writer->out);
		write_bottleneck(writer->out, &all->items[i], i < whole, writer->options->colour);
	}
	text_write_rest(writer, all->count - shown, "bottleneck", "bottlenecks");
}

void json_put_bottlenecks(struct json_stream *json, const struct bottlenecks *all)
{
	json_open_list(json, "bottlenecks");
	for (size_t i = 0; i < all->count; i++) {
		const struct bottleneck *bottleneck = &all->items[i];

		json_open_object(json, NULL);
		json_put_string(json, "kind", bottleneck->kind);
		json_put_owner(json, NULL, bottleneck->process, bottleneck->device, bottleneck->qp);
		json_put_int(json, "cost_ns", bottleneck->cost);
		json_put_bool(json, "cost_is_upper_bound", bottleneck->upper_bound);
		json_put_int(json, "run_ns", bottleneck->run);
		json_put_name(json, "place", bottleneck->place.text);
		json_put_string(json, "summary", bottleneck->summary.text);
		json_open_array(json, "evidence");
		for (size_t line = 0; line < bottleneck->evidence_count; line++)
			json_put_string(json, NULL, bottleneck->evidence[line].text);
		json_close(json);
		json_put_string(json, "advice", bottleneck->advice.text);
		json_put_uint(json, "similar", bottleneck->similar);
		json_close(json);
	}
	json_close(json);
}
