// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "fabric/link.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "util/macros.h"

static const char *const states[] = { NULL, "Down", "Initialize", "Armed", "Active" };
static const char *const physicals[] = {
	NULL,
	"Sleep",
	"Polling",
	"Disabled",
	"PortConfigurationTraining",
	"LinkUp",
	"LinkErrorRecovery",
	"PhyTest",
};

static const struct {
	const char *name;
	const char *lane;
	double gbps;
} speeds[] = {
	[SPEED_UNKNOWN] = { "", "?", 0 },
	[SPEED_SDR] = { "SDR", "2.5 Gbps", 2 },
	[SPEED_DDR] = { "DDR", "5.0 Gbps", 4 },
	[SPEED_QDR] = { "QDR", "10.0 Gbps", 8 },
	[SPEED_QDR_OR_FDR10] = { "QDR/FDR10", "10.0 Gbps", 8 },
	[SPEED_FDR10] = { "FDR10", "10.0 Gbps (FDR10)", 10 },
	[SPEED_FDR] = { "FDR", "14.0625 Gbps", 13.636 },
	[SPEED_EDR] = { "EDR", "25.78125 Gbps", 25 },
	[SPEED_HDR] = { "HDR", "53.125 Gbps", 50 },
	[SPEED_NDR] = { "NDR", "106.25 Gbps", 100 },
	[SPEED_XDR] = { "XDR", "212.5 Gbps", 200 },
};

const char *state_name(unsigned int state)
{
	return state < ARRAY_SIZE(states) ? states[state] : NULL;
}

const char *physical_name(unsigned int physical)
{
	return physical < ARRAY_SIZE(physicals) ? physicals[physical] : NULL;
}

static uint8_t find_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 1; i < count; i++)
		if (!strcasecmp(names[i], name))
			return i;
	return 0;
}

uint8_t state_named(const char *name)
{
	return find_name(states, ARRAY_SIZE(states), name);
}

uint8_t physical_named(const char *name)
{
	return find_name(physicals, ARRAY_SIZE(physicals), name);
}

struct rate_text rate_name(struct rate rate)
{
	struct rate_text name = { "" };

	if (rate_known(rate))
		snprintf(name.text, sizeof(name.text), "%ux%s", rate.lanes,
			 speeds[rate.speed].name);
	return name;
}

bool rate_parse(const char *text, struct rate *rate)
{
	char *end;
	unsigned long lanes = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || !lanes || lanes > 16 || (*end != 'x' && *end != 'X'))
		return false;
	for (size_t speed = SPEED_SDR; speed < ARRAY_SIZE(speeds); speed++) {
		if (!strcasecmp(end + 1, speeds[speed].name)) {
			*rate = (struct rate){ lanes, speed };
			return true;
		}
	}
	return false;
}

static bool may_be(uint8_t vague, uint8_t exact)
{
	return vague == SPEED_QDR_OR_FDR10 && (exact == SPEED_QDR || exact == SPEED_FDR10);
}

bool rates_differ(struct rate a, struct rate b)
{
	if (!rate_known(a) || !rate_known(b))
		return false;
	return a.lanes != b.lanes ||
	       (a.speed != b.speed && !may_be(a.speed, b.speed) && !may_be(b.speed, a.speed));
}

double rate_gbps(struct rate rate)
{
	return rate.lanes * speeds[rate.speed].gbps;
}

const char *rate_lane_text(struct rate rate)
{
	return speeds[rate.speed].lane;
}
