// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * slow-path: messages between one pair of processes, or through one port, take much longer than
 * their like.
 *
 * A process that is slow to poll sees all its completions late, though the network is fine. So a
 * transit ends as soon as either end sees the message complete (analyze/stats/waits.h). An RDMA
 * read or write completes at one end only. It counts if its sender has a quick path too.
 */
#include "analyze/rules/rule.h"
#include "analyze/stats/stats.h"

#define LEAST_SENDS 8
#define SLOWER 4
/* What must be lost on a path: in all, and as a part of its sender's time. */
#define LEAST_LOSS_NS (100 * (int64_t)NS_PER_MS)
#define LEAST_LOSS_PART 0.15
/* Processes that share CPUs can lose so much on each send. Less counts only if it goes on long. */
#define TIME_SLICE_NS (4 * (int64_t)NS_PER_MS)
#define MANY_SENDS 200
#define MOST_FINDINGS 4

struct timed_path {
	const struct path_time *time;
	uint64_t kind; /* paths of one kind should be equally quick */
	int64_t mean;
	int64_t loss; /* 0 unless it is slow */
	uint32_t median; /* the place of the median path of its kind */
	bool quick;
	bool told;
};

struct paths {
	const struct waits *waits;
	ARRAY(struct timed_path) all;
};

/* The paths that go through one port. */
struct port_use {
	size_t paths;
	size_t slow;
	int64_t loss;
	bool many_peers; /* the slow ones lead to more than one other port */
	bool many_owners; /* they belong to more than one process here */
};

/* Side 0 is the sender's. */
static const struct qp *end_of(const struct timed_path *path, int side)
{
	return qp_of(side ? path->time->peer : path->time->qp);
}

static int by_kind_and_time(const void *left, const void *right)
{
	const struct timed_path *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->mean != b->mean)
		return a->mean < b->mean ? -1 : 1;
	return end_of(a, 0)->pub.index < end_of(b, 0)->pub.index ? -1 : 1;
}

static bool same_port(const struct qp *one, const struct qp *other)
{
	return one->process->host == other->process->host &&
	       one->pub.attr.port_num == other->pub.attr.port_num &&
	       !strcmp(one->pub.device->name, other->pub.device->name);
}

static bool collect(struct diagnosis *d, struct paths *paths)
{
	array_for_each(&paths->waits->paths, entry) {
		const struct path_time *time = *entry;
		const struct qp *from = qp_of(time->qp), *to = qp_of(time->peer);
		const struct model_job *job =
			diagnosis_jobs(d)->places[from->process->pub.index].job;
		struct timed_path *path;

		if (time->count < LEAST_SENDS || !job)
			continue;
		path = array_add(&paths->all);
		if (!diagnosis_allocated(d, path))
			return false;
		*path = (struct timed_path){ time };
		path->mean = time->sum / (int64_t)time->count;
		path->kind = (uint64_t)job->index << 16 | time->size_class << 2 |
			     time->one_sided << 1 | (from->process->host == to->process->host);
	}
	return paths->all.count;
}

/* A few unlucky samples can stand for many sends. A real loss also shows as time in the network. */
static bool is_beyond_evidence(const struct waits *waits, const struct path_time *time,
			       int64_t loss)
{
	const struct rank_time *receiver = waits_of(waits, time->peer->process);

	return waits->estimated && loss / 2 > waits_of(waits, time->qp->process)->transit +
						      (receiver ? receiver->transit : 0);
}

static void compare(const struct paths *paths, struct timed_path *path,
		    const struct timed_path *median)
{
	const struct path_time *time = path->time, *like = median->time;
	const struct rank_time *sender = waits_of(paths->waits, time->qp->process);
	uint64_t size = time->bytes / time->count, usual_size = like->bytes / like->count;
	double larger = (double)size / (double)(usual_size + 1);
	/* Small messages take the same time whatever their size. */
	int64_t fair =
		size > 4096 && larger > 1 ? (int64_t)(larger * (double)median->mean) : median->mean;
	int64_t extra = path->mean - fair, loss = extra * (int64_t)time->count;
	int64_t doubt = clock_doubt(end_of(path, 0)->process, end_of(path, 1)->process);

	path->median = median - paths->all.items;
	path->quick = path->mean < SLOWER * fair;
	/* The median must be slow too, or else a few stalls made the mean. */
	if (path->quick || path_median(time) < SLOWER / 2 * fair || loss < LEAST_LOSS_NS ||
	    (double)loss < LEAST_LOSS_PART * (double)(sender->last - sender->first) ||
	    (path_median(time) < TIME_SLICE_NS && time->count < MANY_SENDS) ||
	    (!time->one_sided && (doubt < 0 || extra < doubt)) ||
	    is_beyond_evidence(paths->waits, time, loss))
		return;
	path->loss = loss;
}

static void find_slow(struct paths *paths)
{
	struct timed_path *first = paths->all.items, *end = first + paths->all.count, *next;

	qsort(first, paths->all.count, sizeof(*first), by_kind_and_time);
	for (; first < end; first = next) {
		for (next = first; next < end && next->kind == first->kind;)
			next++;
		for (struct timed_path *path = first; path < next && next - first > 2; path++) {
			/* Among a few, one slow port has up to two thirds of the paths. */
			compare(paths, path,
				first + (next - first - 1) / (next - first > 6 ? 2 : 4));
		}
	}
}

static bool sender_has_quick_path(const struct paths *paths, const struct timed_path *slow)
{
	array_for_each(&paths->all, path)
		if (path->quick && path->kind == slow->kind &&
		    end_of(path, 0)->process == end_of(slow, 0)->process)
			return true;
	return false;
}

/* `side` is the end of `worst` whose port is meant. */
static struct port_use use_of_port(const struct paths *paths, const struct timed_path *worst,
				   int side)
{
	const struct qp *port = end_of(worst, side);
	struct port_use use = {};

	array_for_each(&paths->all, path) {
		int here = same_port(end_of(path, side), port) ? side : !side;

		if (path->kind != worst->kind || !same_port(end_of(path, here), port))
			continue;
		use.paths++;
		if (!path->loss)
			continue;
		use.slow++;
		use.loss += path->loss;
		use.many_peers |= !same_port(end_of(path, !here), end_of(worst, !side));
		use.many_owners |= end_of(path, here)->process != port->process;
	}
	return use;
}

static int64_t usual_time(const struct paths *paths, const struct timed_path *path)
{
	return paths->all.items[path->median].mean;
}

static void say_times(struct diagnosis *d, const struct paths *paths, const struct timed_path *path)
{
	const struct path_time *time = path->time;
	size_t alike = 0;

	array_for_each(&paths->all, other)
		alike += other->kind == path->kind;
	finding_say(d, "%s of %s from %s to %s took %s each; on the median of %s they took %s.",
		    phrase_count(time->count, "send").text,
		    format_bytes(time->bytes / time->count).text,
		    phrase_rank(end_of(path, 0)->process).text,
		    phrase_rank(end_of(path, 1)->process).text, phrase_span(path->mean).text,
		    phrase_count(alike, "such path").text,
		    phrase_span(usual_time(paths, path)).text);
	if (time->one_sided)
		finding_doubt(d,
			      "only the sender sees these complete, and it may have polled late");
	else
		finding_say(d,
			    "Neither end saw them complete sooner, and their receives were ready.");
}

static void tell_port(struct diagnosis *d, struct paths *paths, const struct timed_path *worst,
		      const struct qp *port, const struct port_use *use)
{
	finding_of_job(d, SEVERITY_WARNING, port->process, end_of(worst, 0)->first_post,
		       "%s port %u of %s is %.0f times as slow as its like", port->pub.device->name,
		       port->pub.attr.port_num,
		       use->many_owners ? port->process->pub.host_name :
					  phrase_rank(port->process).text,
		       (double)worst->mean / (double)usual_time(paths, worst));
	finding_say(d, "%zu of the %zu paths through it are slow, and have lost %s in all.",
		    use->slow, use->paths, phrase_span(use->loss).text);
	say_times(d, paths, worst);
	finding_blame_qp(d, port);
	finding_advise(d, "Check that port's rate, width and error counters, with: ibvtrace ports");
	array_for_each(&paths->all, path)
		path->told |= same_port(end_of(path, 0), port) || same_port(end_of(path, 1), port);
}

static void tell_pair(struct diagnosis *d, struct paths *paths, const struct timed_path *worst)
{
	const struct process *from = end_of(worst, 0)->process, *to = end_of(worst, 1)->process;
	const struct qp *slow[] = { end_of(worst, 0), end_of(worst, 1) };
	size_t more = 0;
	bool back = false;

	array_for_each(&paths->all, path) {
		const struct qp *ends[] = { end_of(path, 0), end_of(path, 1) };
		bool reverse = ends[0]->process == to && ends[1]->process == from;
		bool same = ends[0]->process == from && ends[1]->process == to;

		if (!path->loss || !((same_port(ends[0], slow[0]) && same_port(ends[1], slow[1])) ||
				     (same_port(ends[0], slow[1]) && same_port(ends[1], slow[0]))))
			continue;
		path->told = true;
		back |= reverse;
		more += !same && !reverse;
	}
	finding_of_job(d, SEVERITY_WARNING, from, end_of(worst, 0)->first_post,
		       "the path %s %s %s %s is %.0f times as slow as its like",
		       back ? "between" : "from", phrase_rank(from).text, back ? "and" : "to",
		       phrase_rank(to).text,
		       (double)worst->mean / (double)usual_time(paths, worst));
	say_times(d, paths, worst);
	finding_say(d, "They lost %s in all.", phrase_span(worst->loss).text);
	if (more)
		finding_say(d, "So did %s between the same two ports.",
			    phrase_count(more, "more path").text);
	finding_blame(d, from);
	finding_advise(d,
		       "Look for a bad or crowded link between the two: record with --counters.");
}

/* Returns whether it made a finding. */
static bool tell(struct diagnosis *d, struct paths *paths, struct timed_path *worst)
{
	bool own_doing = worst->time->one_sided && !sender_has_quick_path(paths, worst);

	worst->told = true;
	for (int side = own_doing; side < 2; side++) {
		struct port_use use = use_of_port(paths, worst, side);

		if (use.many_peers && 2 * use.slow >= use.paths) {
			tell_port(d, paths, worst, end_of(worst, side), &use);
			return true;
		}
	}
	if (!own_doing)
		tell_pair(d, paths, worst);
	return !own_doing;
}

static void survey(struct diagnosis *d, const struct model *model)
{
	const struct stats *stats = diagnosis_stats(d);
	struct paths paths = { stats ? &stats->waits : NULL };

	if (stats && collect(d, &paths)) {
		find_slow(&paths);
		for (int tries = 0, told = 0; told < MOST_FINDINGS && tries < 16 * MOST_FINDINGS;
		     tries++) {
			struct timed_path *worst = NULL;

			array_for_each(&paths.all, path)
				if (!path->told && path->loss > (worst ? worst->loss : 0))
					worst = path;
			if (!worst)
				break;
			told += tell(d, &paths, worst);
		}
	}
	free(paths.all.items);
}

const struct rule slow_path_rule = {
	.name = "slow-path",
	.survey = survey,
};
