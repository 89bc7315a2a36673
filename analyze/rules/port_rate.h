/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How fast a port's link is. */
#pragma once

#include "analyze/model/addresses.h"

/* The data rate in Gbit/s, which is bits per ns. It is 0 if not known, or if `port` is NULL. */
static inline unsigned int port_gbits(const struct port *port)
{
	/* By the bit that is set in ibv_port_attr's active_width and active_speed. */
	static const uint8_t lanes[] = { 1, 4, 8, 12, 2 };
	static const uint8_t gbit_per_lane[] = { 2, 4, 8, 10, 14, 25, 50, 100 };
	unsigned int width = port ? ffs(port->info.active_width) : 0;
	unsigned int speed = port ? ffs(port->info.active_speed) : 0;

	if (!width || width > ARRAY_SIZE(lanes) || !speed)
		return 0;
	return lanes[width - 1] * gbit_per_lane[speed - 1];
}

/* How long the bytes need at that rate; 0 if it is not known. */
static inline int64_t wire_time(unsigned int gbits, double bytes)
{
	double ns = gbits ? bytes * 8 / gbits : 0;

	return ns < 0x1p55 ? (int64_t)ns : (int64_t)1 << 55;
}

/* The CPU moves its bytes, so the rate that its port gives says nothing of what it can do. */
static inline bool device_is_software(const struct model_device *device)
{
	return !strcmp(device->provider, "shm") || !strcmp(device->provider, "rxe") ||
	       !strcmp(device->provider, "siw");
}

/* The rate of an adapter's port; 0 on a software device. */
static inline unsigned int adapter_gbits(const struct qp *qp)
{
	return device_is_software(qp->pub.device) ? 0 : port_gbits(qp_port(qp));
}
