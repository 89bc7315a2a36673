// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Preloaded ahead of umad2sim, this gives the simulator's ports what ibsim lacks. It writes raw
 * offsets, so it shares no table with the code under test.
 *
 *   PortExtendedSpeedsCounters is answered; data byte i holds i.
 *   A node that is described as "-" has an empty description.
 *   SHIM_CAP=hex     PerfMgt CapabilityMask
 *   SHIM_CAP2=hex    PerfMgt CapabilityMask2, up to 7
 *   SHIM_FEC=n       FECModeActive, with PortInfoExtended supported
 *   SHIM_STATUS=hex  MAD status for PortExtendedSpeedsCounters
 *   SHIM_FILL=hex    every counter's byte holds this; with 0, data byte i holds i
 *   SHIM_LOG=file    gets a line for each MAD sent, with 16 bytes of its data
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/umad.h>

#include "util/macros.h"

enum {
	CLASS_SUBNET = 1,
	CLASS_PERF = 4,
	METHOD_GET_RESP = 0x81,
	CLASS_PORT_INFO = 0x01,
	NODE_DESCRIPTION = 0x10,
	COUNTERS = 0x12,
	PORT_INFO = 0x15,
	COUNTERS_EXT = 0x1d,
	EXT_SPEEDS = 0x1f,
	PORT_INFO_EXT = 0x33,
};

static long setting(const char *name)
{
	const char *value = getenv(name);

	return value ? strtol(value, NULL, 16) : -1;
}

static void fill(uint8_t *data, int first, long byte)
{
	for (int i = first; i < 192; i++)
		data[i] = byte > 0 ? byte : i;
}

static void amend_perf(struct ib_user_mad *header, uint8_t *mad, int attribute)
{
	uint8_t *data = mad + 64;
	long value;

	if (attribute == CLASS_PORT_INFO) {
		if ((value = setting("SHIM_CAP")) >= 0) {
			data[2] = value >> 8;
			data[3] = value;
		}
		if ((value = setting("SHIM_CAP2")) >= 0)
			data[7] = value << 5;
	} else if (attribute == EXT_SPEEDS && header->status) {
		header->status = 0;
		mad[3] = METHOD_GET_RESP;
		if ((value = setting("SHIM_STATUS")) >= 0)
			mad[5] = value;
		fill(data, 16, setting("SHIM_FILL"));
	} else if ((attribute == COUNTERS || attribute == COUNTERS_EXT) &&
		   (value = setting("SHIM_FILL")) >= 0) {
		fill(data, 4, value);
	}
}

static void amend_subnet(struct ib_user_mad *header, uint8_t *mad, int attribute, long fec)
{
	uint8_t *data = mad + 64;

	if (attribute == PORT_INFO) {
		data[22] |= 0x80; /* CapabilityMask2 is valid */
		data[61] |= 0x02; /* PortInfoExtended is supported */
	} else if (attribute == PORT_INFO_EXT) {
		header->status = 0;
		mad[3] = METHOD_GET_RESP;
		memset(data, 0, 64);
		data[3] = 1; /* FECModeActive is valid */
		data[5] = fec;
	}
}

EXPORT int umad_recv(int fd, void *umad, int *length, int timeout_ms)
{
	int (*real)(int, void *, int *, int) = dlsym(RTLD_NEXT, "umad_recv");
	int ret = real(fd, umad, length, timeout_ms);
	uint8_t *mad = umad_get_mad(umad);
	int attribute = mad[16] << 8 | mad[17];

	if (ret < 0)
		return ret;
	if (mad[1] == CLASS_PERF)
		amend_perf(umad, mad, attribute);
	else if (attribute == NODE_DESCRIPTION && !memcmp(mad + 64, "-", 2))
		mad[64] = 0;
	else if (mad[1] == CLASS_SUBNET && setting("SHIM_FEC") >= 0)
		amend_subnet(umad, mad, attribute, setting("SHIM_FEC"));
	return ret;
}

EXPORT int umad_send(int fd, int agent, void *umad, int length, int timeout_ms, int retries)
{
	int (*real)(int, int, void *, int, int, int) = dlsym(RTLD_NEXT, "umad_send");
	const char *path = getenv("SHIM_LOG");
	FILE *log = path ? fopen(path, "a") : NULL;
	uint8_t *mad = umad_get_mad(umad);

	if (log) {
		fprintf(log, "class %02x method %02x attribute %02x%02x lid %u data ", mad[1],
			mad[3], mad[16], mad[17], be16toh(umad_get_mad_addr(umad)->lid));
		for (int i = 0; i < 16; i++)
			fprintf(log, "%02x", mad[64 + i]);
		fprintf(log, " hops %u\n", mad[7]);
		fclose(log);
	}
	return real(fd, agent, umad, length, timeout_ms, retries);
}
