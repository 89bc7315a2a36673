/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The states and rates of links, and their names. Thread safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As PortInfo and sysfs number them. 0 is not known. */
enum {
	STATE_DOWN = 1,
	STATE_ACTIVE = 4,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5,
};

enum speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_QDR_OR_FDR10, /* only a vendor's attribute tells them apart */
	SPEED_FDR10,
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
};

struct rate {
	uint8_t lanes; /* 0 if not known */
	uint8_t speed;
};

struct link_state {
	uint8_t state;
	uint8_t physical;
	struct rate rate;
};

/* These give iblinkinfo's names, or NULL for a value that has none. */
const char *state_name(unsigned int state);
const char *physical_name(unsigned int physical);

/* The reverse; 0 for a name that is not one of them. */
uint8_t state_named(const char *name);
uint8_t physical_named(const char *name);

/* Such as "4xEDR"; empty if not known. */
struct rate_text {
	char text[24];
};
struct rate_text rate_name(struct rate rate);

/* Reads a rate as rate_name() writes it, in either case. */
bool rate_parse(const char *text, struct rate *rate);

static inline bool rate_known(struct rate rate)
{
	return rate.lanes && rate.speed;
}

/* Whether both are known and cannot be the same. */
bool rates_differ(struct rate a, struct rate b);

/* What the link carries after encoding, in Gbit/s; 0 if not known. */
double rate_gbps(struct rate rate);

/* One lane's signalling rate as iblinkinfo prints it. */
const char *rate_lane_text(struct rate rate);
