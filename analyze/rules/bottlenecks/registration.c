// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* registration: the time inside the calls that register and deregister memory. */
#include "analyze/rules/bottlenecks/kinds.h"

/* With fewer registrations that follow a deregistration or repeat one, it is a matter of set-up. */
#define LEAST_CHURN 16
#define LEAST_SETUP_NS (250 * (int64_t)NS_PER_MS)

static bool churns(const struct time_use *use)
{
	return MAX(use->regions.remade, use->repeated_regions) >= LEAST_CHURN;
}

static void measure(struct bottleneck_search *search, const struct timed_process *subject)
{
	const struct time_use *use = subject->use;
	struct measured_cost c = { *subject, .cost = use->spent[TIME_REGISTERING],
				   .likeness = top_caller(&use->regions)->caller };

	if (use->regions.made && c.cost >= LEAST_SETUP_NS)
		candidate_add(search, c, 0);
	else if (churns(use))
		candidate_add(search, c, MIN(use->regions.longest, c.cost / 2));
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct time_use *use = c->subject.use;
	const struct call_pattern *regions = &use->regions;
	const struct caller_time *top = top_caller(regions);
	bool repeats = use->repeated_regions >= MAX(regions->made / 2, LEAST_CHURN);

	b->summary = phrase("registering and deregistering memory took %s", phrase_cost(b).text);
	bottleneck_say(b, phrase("It registered %s, of %s in all, and deregistered %" PRIu64 ".",
				 phrase_count(regions->made, "region").text,
				 format_bytes(use->region_bytes).text, regions->destroyed));
	if (repeats)
		bottleneck_say(b, phrase("At least %" PRIu64 " were for a buffer that it had "
					 "registered before.",
					 use->repeated_regions));
	bottleneck_place(b, c,
			 phrase("%" PRIu64 " of them %s registered", top->count,
				top->count == 1 ? "was" : "were"),
			 top->caller, top->tid);
	if (repeats)
		b->advice = phrase("Register each buffer once and keep its MR, or turn on the "
				   "library's registration cache.");
	else if (churns(use))
		b->advice = phrase("Take the buffers from a pool that is registered once, and copy "
				   "small messages into it.");
	else
		b->advice =
			phrase("Register fewer and larger regions on huge pages, or only what is "
			       "used, or use on-demand paging (IBV_ACCESS_ON_DEMAND).");
}

const struct bottleneck_kind registration_kind = { "registration", 10, measure,
						   .describe = describe };
