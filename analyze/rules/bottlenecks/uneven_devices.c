// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * uneven-devices: one port of a host is kept busy while others like it carry much less. The cost is
 * the time that its bytes needed, less the time that all of them would need if they were spread.
 * Ports are alike if they are active, on one kind of link, and under one subnet manager. A port is
 * known only if a recorded process opened its device.
 */
#include "analyze/rules/bottlenecks/kinds.h"

/* A port that is busy for less of the run does not hold it up. */
#define LEAST_BUSY_PERCENT 50

enum {
	BUSY_NS,
	OTHER_PORTS,
	OTHERS_PERCENT
};

struct port_load {
	const struct port *port;
	struct port_load *next; /* on its host */
	double bytes;
	const struct stats_qp *busiest;
};

struct loads {
	struct map by_name; /* with the host and the port's number */
	struct map by_host; /* the first of each */
};

static struct map_key key_of(const struct device *device, const struct port *port)
{
	return MAP_KEY(map_hash_text(device->pub.name),
		       (uint64_t)device->process->pub.host->index << 8 | port->info.port);
}

static bool add_port(struct loads *loads, const struct device *device, const struct port *port)
{
	struct map_key host = MAP_KEY(0, device->process->pub.host->index);
	struct port_load *load;

	if (port->info.state != IBV_PORT_ACTIVE || !port_gbits(port) ||
	    device_is_software(&device->pub))
		return true;
	load = map_obtain(&loads->by_name, key_of(device, port), sizeof(*load));
	if (!load || load->port)
		return load;
	*load = (struct port_load){ port, map_get(&loads->by_host, host) };
	return map_put(&loads->by_host, host, load);
}

static void add_qp(struct loads *loads, const struct stats_qp *entry)
{
	const struct qp *qp = qp_of(entry->qp);
	struct port_load *load =
		qp_port(qp) ? map_get(&loads->by_name, key_of(qp->device, qp_port(qp))) : NULL;

	if (!load)
		return;
	load->bytes += (double)entry->delivered_bytes;
	if (!load->busiest || entry->delivered_bytes > load->busiest->delivered_bytes)
		load->busiest = entry;
}

static int64_t busy_time(const struct port_load *load)
{
	return wire_time(port_gbits(load->port), load->bytes);
}

static void judge_host(struct bottleneck_search *search, const struct port_load *first)
{
	const struct port_load *top = first;
	unsigned int gbits = 0, ports = 0;
	struct measured_cost c = {};
	double bytes = 0;
	int64_t busy;

	for (const struct port_load *load = first->next; load; load = load->next)
		top = busy_time(load) > busy_time(top) ? load : top;
	for (const struct port_load *load = first; load; load = load->next) {
		if (load->port->info.link_layer != top->port->info.link_layer ||
		    load->port->info.sm_lid != top->port->info.sm_lid)
			continue;
		ports++;
		gbits += port_gbits(load->port);
		bytes += load->bytes;
	}
	busy = busy_time(top);
	if (ports < 2 || !busy)
		return;
	c.subject = subject_of(search->stats, top->busiest->qp->process);
	if (!c.subject.use || busy < time_use_run(c.subject.use) / 100 * LEAST_BUSY_PERCENT)
		return;
	c.qp = qp_of(top->busiest->qp);
	c.cost = busy - wire_time(gbits, bytes);
	c.figures[BUSY_NS] = busy;
	c.figures[OTHER_PORTS] = ports - 1;
	c.figures[OTHERS_PERCENT] = (int64_t)(100 * (bytes - top->bytes) / bytes + 0.5);
	candidate_add(search, c, 0);
}

/* What a filter leaves out, or what goes past the verbs calls, would make a busy port look idle. */
static bool all_bytes_are_known(const struct stats *stats)
{
	if (filter_by_number(stats->filter))
		return false;
	array_for_each(&stats->qps, entry)
		if ((*entry)->qp->direct)
			return false;
	return true;
}

static void survey(struct bottleneck_search *search)
{
	struct loads loads = {};

	array_for_each(&search->stats->processes, entry)
		array_for_each(&((const struct process *)(*entry)->process)->devices, device)
			map_for_each(&(*device)->ports, port)
				search->failed |= !add_port(&loads, *device, port->value);
	if (loads.by_name.count > loads.by_host.count && !search->failed &&
	    all_bytes_are_known(search->stats)) {
		array_for_each(&search->stats->qps, entry)
			if ((*entry)->delivered_bytes)
				add_qp(&loads, *entry);
		map_for_each(&loads.by_host, host)
			judge_host(search, host->value);
	}
	map_clear(&loads.by_host, NULL);
	map_clear(&loads.by_name, free);
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct port *port = qp_port(c->qp);

	b->upper_bound = true;
	b->summary =
		phrase("loading one port more than the host's others cost %s", phrase_cost(b).text);
	bottleneck_say(b,
		       phrase("Port %u of %.64s carried %" PRId64 "%% of the host's bytes, which "
			      "needed %s at its %u Gbit/s.",
			      port->info.port, b->device->name, 100 - c->figures[OTHERS_PERCENT],
			      phrase_span(c->figures[BUSY_NS]).text, port_gbits(port)));
	bottleneck_say(b,
		       phrase("%s like it carried the rest. What programs that were not recorded "
			      "sent is not known.",
			      phrase_count(c->figures[OTHER_PORTS], "other active port").text));
	bottleneck_place_qp(b, c);
	b->advice =
		phrase("If the other ports reach the same peers, spread the QPs or the ranks over "
		       "them, as with UCX_NET_DEVICES or NCCL_IB_HCA.");
}

const struct bottleneck_kind uneven_devices_kind = { "uneven-devices", 15, .survey = survey,
						     .describe = describe };
