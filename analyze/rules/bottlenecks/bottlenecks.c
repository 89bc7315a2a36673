// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Asks each kind for its candidates, folds those that are alike, and has the rest described. */
#include "analyze/rules/bottlenecks/kinds.h"

#include "analyze/rules/callers.h"

#define NAMED_OTHERS 4

extern const struct bottleneck_kind registration_kind, late_polling_kind, shallow_queue_kind,
	small_messages_kind, connection_setup_kind, uneven_devices_kind, far_device_kind,
	small_mtu_kind;

static const struct bottleneck_kind *const kinds[] = {
	&registration_kind,	&late_polling_kind,   &shallow_queue_kind, &small_messages_kind,
	&connection_setup_kind, &uneven_devices_kind, &far_device_kind,	   &small_mtu_kind,
};

void candidate_add(struct bottleneck_search *search, struct measured_cost candidate, int64_t chance)
{
	const struct filter *filter = search->stats->filter;
	int64_t run = time_use_run(candidate.subject.use);
	struct measured_cost *added;

	candidate.cost = MIN(candidate.cost, run);
	if (candidate.cost <= chance ||
	    candidate.cost - chance < run / 100 * search->kind->least_percent ||
	    (filter_by_qp(filter) && !(candidate.qp && filter_has_qp(filter, &candidate.qp->pub))))
		return;
	candidate.kind = search->kind;
	candidate.likeness ^= map_hash_text(candidate.subject.process->pub.comm) * 31 +
			      map_hash_text(search->kind->name);
	candidate.serial = search->candidates.count;
	added = array_add(&search->candidates);
	search->failed |= !added;
	if (added)
		*added = candidate;
}

struct timed_process subject_of(const struct stats *stats, const struct model_process *process)
{
	return (struct timed_process){ (const struct process *)process,
				       time_use_of(&stats->time_uses, process) };
}

const struct qp *subject_qp(const struct timed_process *subject, uint64_t key)
{
	const struct qp *busiest = NULL;

	/* A QP that is reset and used again keeps its key. */
	array_for_each(&subject->process->qps, qp)
		if (qp_key(&(*qp)->pub) == key &&
		    (!busiest || (*qp)->pub.sends.posted > busiest->pub.sends.posted))
			busiest = *qp;
	return busiest;
}

uint64_t subject_one_sided_arrivals(const struct timed_process *subject)
{
	uint64_t count = 0;

	array_for_each(&subject->process->qps, slot) {
		const struct qp *qp = *slot, *peer = qp->peer;

		/* Of two QPs of its own, the one with fewer sends is taken to answer. */
		if (peer && !qp->datagram &&
		    (peer->process != qp->process ||
		     peer->pub.sends.posted <= qp->pub.sends.posted))
			count += peer->pub.sends.posted -
				 MIN(qp->pub.recvs.completed, peer->pub.sends.posted);
	}
	return count;
}

const struct caller_time *top_caller(const struct call_pattern *pattern)
{
	const struct caller_time *top = pattern->callers;

	for (int i = 1; i < TOP_CALLERS; i++)
		top = pattern->callers[i].time > top->time ? &pattern->callers[i] : top;
	return top;
}

struct phrase phrase_cost(const struct bottleneck *b)
{
	return phrase("%s%s (%d%% of its run)", b->upper_bound ? "up to " : "",
		      phrase_span(b->cost).text,
		      (int)(100.0 * (double)b->cost / (double)b->run + 0.5));
}

void bottleneck_say(struct bottleneck *b, struct phrase sentence)
{
	if (b->evidence_count < BOTTLENECK_SENTENCES)
		b->evidence[b->evidence_count++] = sentence;
}

void bottleneck_place(struct bottleneck *b, const struct measured_cost *c, struct phrase lead,
		      uint64_t caller, uint32_t tid)
{
	b->place = phrase_caller(c->subject.process, caller);
	if (b->place.text[0] && tid && tid != b->process->pid)
		bottleneck_say(b, phrase("%s in %s, by thread %u.", lead.text, b->place.text, tid));
	else if (b->place.text[0])
		bottleneck_say(b, phrase("%s in %s.", lead.text, b->place.text));
}

void bottleneck_place_qp(struct bottleneck *b, const struct measured_cost *c)
{
	const struct qp_maker *maker = c->qp ? time_use_maker(c->subject.use, &c->qp->pub) : NULL;

	if (maker)
		bottleneck_place(b, c,
				 phrase("Posts and polls have no recorded caller. QP %u was made",
					c->qp->pub.qp_num),
				 maker->caller, maker->tid);
}

static int by_cost(const void *left, const void *right)
{
	const struct measured_cost *a = left, *b = right;

	if (a->cost != b->cost)
		return a->cost > b->cost ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

/* Folds the later candidates that are like `first` into `b`, and takes their kind away. */
static void fold(struct bottleneck *b, struct measured_cost *first, struct measured_cost *end)
{
	struct phrase names = {};
	int64_t least = 0;

	for (struct measured_cost *c = first + 1; c < end; c++) {
		const struct model_process *other = &c->subject.process->pub;

		if (c->kind != first->kind || c->likeness != first->likeness)
			continue;
		c->kind = NULL;
		least = c->cost;
		if (b->similar++ < NAMED_OTHERS)
			names = phrase(
				"%s%s%s", names.text, names.text[0] ? ", " : "",
				other->rank >= 0 ?
					phrase("rank %d", other->rank).text :
					phrase("%.40s pid %u", other->host_name, other->pid).text);
	}
	if (b->similar)
		bottleneck_say(b, phrase("It also costs %u other process%s %s%s: %s%s.", b->similar,
					 b->similar > 1 ? "es" : "", phrase_span(least).text,
					 b->similar > 1 ? " or more each" : "", names.text,
					 b->similar > NAMED_OTHERS ? " and others" : ""));
}

static void publish(struct bottleneck *b, struct measured_cost *c, struct measured_cost *end)
{
	const struct time_use *use = c->subject.use;

	*b = (struct bottleneck){ .kind = c->kind->name,
				  .process = &c->subject.process->pub,
				  .device = c->qp ? c->qp->pub.device : NULL,
				  .qp = c->qp ? &c->qp->pub : NULL,
				  .cost = c->cost,
				  .run = time_use_run(use) };
	c->kind->describe(b, c);
	if (use->descheduled > b->run / 10)
		bottleneck_say(
			b, phrase("Its run of %s leaves out %s in which it waited for a CPU.",
				  phrase_span(b->run).text, phrase_span(use->descheduled).text));
	fold(b, c, end);
}

static void measure_all(struct bottleneck_search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		search->kind = kinds[i];
		if (kinds[i]->survey) {
			kinds[i]->survey(search);
			continue;
		}
		array_for_each(&search->stats->processes, entry) {
			struct timed_process subject = subject_of(search->stats, (*entry)->process);

			if (subject.use)
				kinds[i]->measure(search, &subject);
		}
	}
}

int bottlenecks_find(struct bottlenecks *found, const struct stats *stats, struct error *error)
{
	struct bottleneck_search search = { stats, .failed = stats->time_uses.out_of_memory };
	size_t count;

	measure_all(&search);
	count = search.failed ? 0 : search.candidates.count;
	*found = (struct bottlenecks){};
	if (count) {
		qsort(search.candidates.items, count, sizeof(struct measured_cost), by_cost);
		found->items = calloc(MIN(count, MOST_BOTTLENECKS), sizeof(*found->items));
		search.failed = !found->items;
	}
	for (size_t i = 0; found->items && i < count && found->count < MOST_BOTTLENECKS; i++)
		if (search.candidates.items[i].kind)
			publish(&found->items[found->count++], &search.candidates.items[i],
				search.candidates.items + count);
	free(search.candidates.items);
	return search.failed ? error_set(error, "out of memory") : 0;
}

void bottlenecks_clear(struct bottlenecks *found)
{
	free(found->items);
	*found = (struct bottlenecks){};
}
