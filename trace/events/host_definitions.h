/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events that `ibvtrace record` adds about the machine, as ibv_host:*. See definitions.h. */
#pragma once

/* clang-format off */

/* The recorder saw a traced process end. `status` is wait()'s, or -1 if it is not known. */
#define EV_LAYOUT_process_end(F, G) F(U32, process) F(S32, status)

/*
 * In the events below, a port is its node's GUID and its number, and `name` is the node's
 * description. `dev` is the device's name for a port read from this machine's sysfs, else empty.
 */

/*
 * One sample of one counter, raw, under perfquery's name. `delta` is its rise in the `interval_ns`
 * since the sample before, allowing for a reset; both are 0 in a port's first sample. Traffic
 * counters and PortXmitWait are in every sample; the others in the first and when they change.
 */
#define EV_LAYOUT_port_counter(F, G) \
	F(X64, guid) F(U64, value) F(U64, delta) F(U64, interval_ns) F(U16, lid) F(U8, port) \
	F(U8, saturated) F(STRING, name) F(STRING, counter)

/* A cable. The peer is 0 and empty where it is not known. */
#define EV_LAYOUT_cable(F, G) \
	F(X64, guid) F(X64, peer_guid) F(U8, port) F(U8, peer_port) F(STRING, name) \
	F(STRING, peer_name)

/*
 * Something happened to a cable in the last `interval_ns`. `kind` is down, up, rate or state, as
 * in `ibvtrace links --diff --json`. `before` and `after` are two rates or two port states.
 * If a route's cable is not Active at the first look, `interval_ns` is 0 and `before` is empty.
 */
#define EV_LAYOUT_link_change(F, G) \
	G(cable, cable, "") F(U64, interval_ns) F(U16, lid) F(STRING, kind) F(STRING, before) \
	F(STRING, after)

/*
 * Cable number `hop`, from 0, of the `hops` that packets from `slid` to `dlid` cross. They leave
 * by `port` and arrive at `peer_port`. `complete` is 0 if the route stops short of `dlid`.
 */
#define EV_LAYOUT_route_hop(F, G) \
	G(cable, cable, "") F(U16, slid) F(U16, dlid) F(U8, hop) F(U8, hops) F(U8, complete)

#define EV_HOST_LAYOUTS(X) X(process_end) X(port_counter) X(cable) X(link_change) X(route_hop)

#define EV_HOST_EVENTS(X) \
	X(PROCESS_END, process_end, process_end, HOST) \
	X(PORT_COUNTER, port_counter, port_counter, HOST) \
	X(LINK_CHANGE, link_change, link_change, HOST) \
	X(ROUTE_HOP, route_hop, route_hop, HOST)

/* clang-format on */
