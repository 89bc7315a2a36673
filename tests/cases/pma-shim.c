/*
 * Preloaded ahead of umad2sim, this gives the simulator's ports what ibsim
 * lacks. It writes raw offsets, so it shares no table with the code under test.
 *
 *   PortExtendedSpeedsCounters is answered; data byte i holds i.
 *   SHIM_CAP=hex     PerfMgt CapabilityMask
 *   SHIM_FEC=n       FECModeActive, with PortInfoExtended supported
 *   SHIM_STATUS=hex  MAD status for PortExtendedSpeedsCounters
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/umad.h>

enum {
	CLASS_SUBNET = 1,
	CLASS_PERF = 4,
	METHOD_GET_RESP = 0x81
};
enum {
	CLASS_PORT_INFO = 0x01,
	PORT_INFO = 0x15,
	EXT_SPEEDS = 0x1f,
	PORT_INFO_EXT = 0x33
};

int umad_recv(int fd, void *umad, int *length, int timeout_ms)
{
	int (*real)(int, void *, int *, int) = dlsym(RTLD_NEXT, "umad_recv");
	const char *cap = getenv("SHIM_CAP"), *fec = getenv("SHIM_FEC");
	const char *status = getenv("SHIM_STATUS");
	struct ib_user_mad *header = umad;
	int ret = real(fd, umad, length, timeout_ms);

	if (ret < 0)
		return ret;

	uint8_t *mad = umad_get_mad(umad), *data = mad + 64;
	int class = mad[1], attr = mad[16] << 8 | mad[17];

	if (class == CLASS_PERF && attr == CLASS_PORT_INFO && cap) {
		long mask = strtol(cap, NULL, 16);

		data[2] = mask >> 8;
		data[3] = mask;
	} else if (class == CLASS_PERF && attr == EXT_SPEEDS && header->status) {
		header->status = 0;
		mad[3] = METHOD_GET_RESP;
		if (status)
			mad[5] = strtol(status, NULL, 16);
		for (int i = 16; i < 192; i++)
			data[i] = i;
	} else if (class == CLASS_SUBNET && attr == PORT_INFO && fec) {
		data[22] |= 0x80; /* CapabilityMask2 is valid */
		data[61] |= 0x02; /* PortInfoExtended is supported */
	} else if (class == CLASS_SUBNET && attr == PORT_INFO_EXT && fec) {
		header->status = 0;
		mad[3] = METHOD_GET_RESP;
		memset(data, 0, 64);
		data[3] = 1; /* FECModeActive is valid */
		data[5] = atoi(fec);
	}
	return ret;
}
