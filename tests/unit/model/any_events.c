// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A damaged trace may hold any events in any order. Their values are few, so that they meet. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "analyze/rules/rule.h"

#define EVENTS 300

static const struct event_source sources[] = {
	{ "a", "rxe", "rxe0", .pid = 1, .host_index = 0, .index = 0 },
	{ "a", "rxe", "", .pid = 1, .host_index = 0, .index = 1 },
	{ "a", "rxe", "rxe0", .pid = 2, .host_index = 0, .index = 2 },
	{ "b", "efa", "efa0", .pid = 2, .host_index = 1, .index = 3 },
};

static unsigned int seed;
static int64_t outstanding;

static unsigned int below(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

static void on_posted(const struct hook_args *on)
{
	outstanding++;
}

static void on_retired(const struct hook_args *on)
{
	outstanding -= !!on->retired->request->id;
}

static uint64_t any_value(const struct ev_field *field)
{
	static const char *const mostly_zero[] = { "ret", "status", "srq", "wq", "ah" };

	for (size_t i = 0; i < ARRAY_SIZE(mostly_zero); i++)
		if (!strcmp(field->name, mostly_zero[i]))
			return below(4) ? 0 : below(14);
	if (!below(40))
		return UINT64_MAX >> below(64);
	if (!strcmp(field->name, "attr_mask"))
		return below(2) ? UINT32_MAX : (uint32_t)rand_r(&seed);
	if (field->type == EV_FIELD_WC_OPCODE)
		return below(2) * IBV_WC_RECV;
	if (strstr(field->name, "qp") && !ev_enum_of(field->type))
		return 1 + below(8) / 7;
	return below(ev_enum_of(field->type) ? 8 : 3);
}

static void fill(struct event *event)
{
	static const char *const words[] = { "PortXmitWait",
					     "PortXmitData",
					     "PortXmitDiscards",
					     "PortRcvErrors",
					     "down",
					     "Active",
					     "" };
	struct ev_field fields[EV_MAX_FIELDS];
	int count = ev_fields(event->type, fields);

	for (const struct ev_field *field = fields; field < fields + count; field++) {
		char *place = (char *)&event->as + field->offset;
		uint64_t value = htole64(any_value(field));

		if (field->type == EV_FIELD_STRING)
			snprintf(place, EV_STRING_SIZE, "%s", words[below(ARRAY_SIZE(words))]);
		else
			memcpy(place, &value,
			       field->type == EV_FIELD_GID ? 1 : ev_field_size(field->type));
	}
}

static void feed(struct model *model, bool prune, bool digest)
{
	static const enum ev_type common[] = { EV_POST_SEND,  EV_POST_SEND,  EV_POST_RECV,
					       EV_COMPLETION, EV_COMPLETION, EV_MODIFY_QP,
					       EV_STATE_QP,   EV_REG_MR,     EV_POST_FAILED };
	int64_t time = NS_PER_S;

	for (unsigned int i = below(EVENTS); i; i--) {
		struct event event = { .time = time += 1 << below(30),
				       .source = &sources[below(ARRAY_SIZE(sources))],
				       .type = below(2) ? below(EV_TYPES) :
							  common[below(ARRAY_SIZE(common))] };

		if (event.type == EV_BATCH || event.type == EV_COMPLETION_ERROR ||
		    (!digest && ev_infos[event.type].class == EV_CLASS_DIGEST))
			continue;
		fill(&event);
		assert_int_equal(model_add_event(model, &event), 0);
		if (!below(EVENTS))
			model_add_gap(model,
				      &(struct event_gap){ time, time + 1, "a", .pid = below(3) });
		if (prune && !below(20))
			model_prune(model, time);
	}
}

static bool is_listed(const struct findings *findings, const struct finding *finding)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->items[i] == finding)
			return true;
	return false;
}

static void every_post_ends_once_and_every_finding_is_whole(void **state)
{
	const char *rounds = getenv("ROUNDS");

	for (long round = rounds ? strtol(rounds, NULL, 10) : 750; round; round--) {
		struct model *model = model_create(NULL);
		struct findings findings = {};
		bool digest = round % 3 == 0;
		struct error error;

		seed = round;
		outstanding = 0;
		model_add_hook(model, ON_POST, on_posted);
		model_add_hook(model, ON_RETIRE, on_retired);
		rules_attach(model);
		feed(model, round % 4 == 0, digest);
		assert_int_equal(model_finish(model, &error), 0);
		/* A digest's checkpoints add requests that have no post, and drop others. */
		if (!digest)
			assert_int_equal(outstanding, 0);
		assert_int_equal(diagnose(model, NULL, &findings, &error), 0);
		for (size_t i = 0; i < findings.count; i++) {
			const struct finding *finding = findings.items[i];

			if (!finding->summary[0] || !finding->advice[0] || !finding->evidence_count)
				fail_msg("seed %ld: a part of %s is empty: %s", round,
					 finding->rule, finding->summary);
			assert_true(!finding->cause.finding ||
				    is_listed(&findings, finding->cause.finding));
			assert_true(!i || finding->severity >= findings.items[i - 1]->severity);
		}
		findings_clear(&findings);
		model_destroy(model);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_post_ends_once_and_every_finding_is_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
