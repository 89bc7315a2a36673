// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Samples are joined in equal runs, but for the first and the last few. A run also ends where a
 * port begins or ceases to wait more than it sends, as a joined sample would hide that.
 */
#include "analyze/digest/port_samples.h"

#include <sys/param.h>

#include "util/array.h"

#define RUNS 128
#define LAST_SAMPLES 16
#define MOST_CUTS 128

struct sampled_port {
	uint64_t deltas[2]; /* of PortXmitData and PortXmitWait */
	uint64_t samples[2];
	bool congested;
	ARRAY(uint64_t) cuts; /* the samples that end a run */
};

struct sampled_counter {
	uint64_t count;
	uint64_t seen; /* in the second pass, as are the rest */
	size_t next_cut;
	uint64_t delta;
	int64_t begin;
};

static struct map_key port_key(const struct event *event)
{
	return MAP_KEY(event->as.port_counter.guid,
		       (uint64_t)event->source->index << 8 | event->as.port_counter.port);
}

static struct map_key counter_key(const struct event *event)
{
	struct map_key key = port_key(event);

	key.high ^= map_hash_text(event->as.port_counter.counter);
	return key;
}

/* Its place in a port's `deltas`, or -1. */
static int congestion_role(const struct ev_port_counter *e)
{
	return !strcmp(e->counter, "PortXmitData") ? 0 :
	       !strcmp(e->counter, "PortXmitWait") ? 1 :
						     -1;
}

bool port_samples_count(struct port_samples *samples, const struct event *event)
{
	struct sampled_counter *counter =
		map_obtain(&samples->counters, counter_key(event), sizeof(*counter));
	struct sampled_port *port = map_obtain(&samples->ports, port_key(event), sizeof(*port));
	int role = congestion_role(&event->as.port_counter);
	uint64_t *cut;

	if (!counter || !port)
		return false;
	counter->count++;
	if (role < 0)
		return true;
	port->deltas[role] = event->as.port_counter.delta;
	if (++port->samples[role] != port->samples[!role] ||
	    port->congested == (port->deltas[1] > port->deltas[0]) || port->cuts.count == MOST_CUTS)
		return true;
	port->congested = !port->congested;
	cut = array_add(&port->cuts);
	if (cut)
		*cut = port->samples[role] - 1;
	return cut;
}

static bool ends_run(const struct sampled_port *port, struct sampled_counter *counter, int role)
{
	uint64_t seen = counter->seen;

	while (counter->next_cut < port->cuts.count && port->cuts.items[counter->next_cut] < seen)
		counter->next_cut++;
	return seen == 1 || seen + LAST_SAMPLES >= counter->count ||
	       seen % howmany(counter->count, RUNS) == 0 ||
	       (role >= 0 && counter->next_cut < port->cuts.count &&
		port->cuts.items[counter->next_cut] == seen);
}

bool port_samples_join(struct port_samples *samples, struct event *event)
{
	struct sampled_counter *counter = map_get(&samples->counters, counter_key(event));
	const struct sampled_port *port = map_get(&samples->ports, port_key(event));
	struct ev_port_counter *e = &event->as.port_counter;

	if (!counter || !port)
		return true;
	counter->seen++;
	if (!ends_run(port, counter, congestion_role(e))) {
		counter->delta += e->delta;
		counter->begin =
			counter->begin ?: (int64_t)((uint64_t)event->time - e->interval_ns);
		return false;
	}
	e->delta += counter->delta;
	if (counter->begin)
		e->interval_ns = (uint64_t)event->time - (uint64_t)counter->begin;
	counter->delta = counter->begin = 0;
	return true;
}

static void free_port(void *port)
{
	free(((struct sampled_port *)port)->cuts.items);
	free(port);
}

void port_samples_clear(struct port_samples *samples)
{
	map_clear(&samples->ports, free_port);
	map_clear(&samples->counters, free);
}
