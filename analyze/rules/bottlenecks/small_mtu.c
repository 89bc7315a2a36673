// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * small-mtu: messages are cut into more packets than the ports need, and each packet has headers.
 * The cost is the time for which the extra headers filled the link. So it is real only if the link
 * is busy, and is not known on a software device.
 */
#include "analyze/rules/bottlenecks/kinds.h"

/* LRH, BTH and two CRCs. */
#define IB_HEADERS 26
/* The preamble, Ethernet's header, checksum and gap, IPv4, UDP, BTH and a CRC. */
#define ROCE_HEADERS 82

enum {
	BEST_MTU,
	EXTRA_PACKETS
};

static bool is_roce(const struct qp *qp)
{
	return qp_port(qp)->info.link_layer == IBV_LINK_LAYER_ETHERNET;
}

/* On Ethernet, the active MTU follows that of the interface, which can be raised. */
static uint32_t port_limit(const struct qp *qp)
{
	const struct port *port = qp_port(qp);

	return mtu_bytes(port && is_roce(qp) ? MAX(port->info.max_mtu, qp_port_mtu(qp)) :
					       qp_port_mtu(qp));
}

static uint32_t best_mtu(const struct qp *qp)
{
	uint32_t own = port_limit(qp), peer = qp->peer ? port_limit(qp->peer) : 0;

	return peer ? MIN(own, peer) : own;
}

/* At least so many. It is exact where all messages have one size. */
static double extra_packets(const struct stats_qp *entry, uint32_t mtu, uint32_t best)
{
	double bytes = (double)entry->delivered_bytes, count = (double)entry->delivered;
	uint64_t longest = qp_of(entry->qp)->longest_send, each = (longest + best - 1) / best;

	return bytes / mtu - MIN(count * (double)each, bytes / best + count);
}

/* A process's ports work side by side, so the one that loses most stands for all. */
static void add_qp(struct bottleneck_search *search, struct map *ports,
		   const struct stats_qp *entry)
{
	const struct qp *qp = qp_of(entry->qp);
	uint32_t mtu = mtu_bytes(qp->pub.attr.path_mtu), best = best_mtu(qp);
	struct measured_cost *c;
	double extra;

	if (!mtu || !adapter_gbits(qp) || best <= mtu)
		return;
	extra = extra_packets(entry, mtu, best);
	if (extra < 1)
		return;
	c = map_obtain(ports, MAP_KEY(qp->pub.process->index, (uintptr_t)qp_port(qp)), sizeof(*c));
	search->failed |= !c;
	if (!c)
		return;
	if (!c->qp || qp->pub.sends.bytes > c->qp->pub.sends.bytes) {
		c->qp = qp;
		c->likeness = mtu;
		c->figures[BEST_MTU] = best;
	}
	c->figures[EXTRA_PACKETS] += (int64_t)MIN(extra, 0x1p40);
	c->cost += wire_time(adapter_gbits(qp), extra * (is_roce(qp) ? ROCE_HEADERS : IB_HEADERS));
}

static void survey(struct bottleneck_search *search)
{
	struct map ports = {};

	array_for_each(&search->stats->qps, entry)
		if ((*entry)->delivered_bytes)
			add_qp(search, &ports, *entry);
	array_for_each(&search->stats->processes, entry) {
		struct timed_process subject = subject_of(search->stats, (*entry)->process);
		struct measured_cost *worst = NULL;

		array_for_each(&subject.process->devices, device) {
			map_for_each(&(*device)->ports, port) {
				struct measured_cost *c =
					map_get(&ports, MAP_KEY(subject.process->pub.index,
								(uintptr_t)port->value));

				worst = c && (!worst || c->cost > worst->cost) ? c : worst;
			}
		}
		if (worst && subject.use) {
			worst->subject = subject;
			candidate_add(search, *worst, 0);
		}
	}
	map_clear(&ports, free);
}

static void describe(struct bottleneck *b, const struct measured_cost *c)
{
	const struct qp *qp = c->qp;
	uint32_t mtu = mtu_bytes(qp->pub.attr.path_mtu), active = mtu_bytes(qp_port_mtu(qp));
	int64_t best = c->figures[BEST_MTU];

	if (qp->peer && qp_port_mtu(qp->peer))
		active = MIN(active, mtu_bytes(qp_port_mtu(qp->peer)));
	b->summary = phrase("a path MTU of %u cost %s", mtu, phrase_cost(b).text);
	bottleneck_say(b,
		       phrase("With %" PRId64 ", it would have sent at least %s fewer packets. The "
			      "cost is the time of their headers, %d bytes each, at %u Gbit/s.",
			      best, format_count((double)c->figures[EXTRA_PACKETS]).text,
			      is_roce(qp) ? ROCE_HEADERS : IB_HEADERS, adapter_gbits(qp)));
	if (!qp->peer)
		bottleneck_say(b, phrase("The peer is not in the trace, and may allow less."));
	bottleneck_place_qp(b, c);
	if (active < best)
		b->advice = phrase("Raise the MTU of both network interfaces and of the switches "
				   "between them to %" PRId64
				   " or more, and then path_mtu to %" PRId64 ".",
				   best + 104, best);
	else
		b->advice =
			phrase("Set path_mtu to %" PRId64 " at both ends, if the switches between "
			       "them allow it.",
			       best);
}

const struct bottleneck_kind small_mtu_kind = { "small-mtu", 4, .survey = survey,
						.describe = describe };
