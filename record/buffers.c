// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/buffers.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "format/events/packed.h"
#include "util/clock.h"
#include "util/units.h"

#define MIB (1ULL << 20)

#define DEFAULT_PER_HOST (1152 * MIB)
#define SMALLEST_PER_CPU (MIB / 2 + MIB / 16)
#define LARGEST_PER_CPU (36 * MIB)
#define LARGEST_SETS 8 /* of that size that the daemon may have to clear at once */
#define LARGEST_PACKET (4 * MIB)
/* A packet holds whole batches, so a small one wastes much of itself. This holds two full ones. */
#define SMALLEST_PACKED_PACKET (32 << 10)
_Static_assert(2 * (PACKED_ESCAPED_ROOM + 512) <= SMALLEST_PACKED_PACKET, "with their headers");
/* What one thread writes at full speed: events, or records with random addresses. */
#define PEAK_BYTES_PER_US 800
#define PEAK_PACKED_BYTES_PER_US 400

static unsigned int possible_cpus(void)
{
	FILE *file = fopen("/sys/devices/system/cpu/possible", "re");
	long count = sysconf(_SC_NPROCESSORS_CONF), cpu;

	/* A list such as "0-3,8-11". */
	while (file && fscanf(file, "%ld%*c", &cpu) == 1)
		count = MAX(count, cpu + 1);
	if (file)
		fclose(file);
	return MAX(count, 1);
}

struct machine buffers_machine(void)
{
	struct machine machine = {
		.cpus = possible_cpus(),
		.room = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2,
	};
	struct statvfs shm;

	if (!statvfs("/dev/shm", &shm) && shm.f_blocks)
		machine.room = MIN(machine.room, (uint64_t)shm.f_bavail * shm.f_frsize);
	return machine;
}

/* A ring has one more packet, for its reader. */
static uint64_t buffer_bytes(const struct buffer_shape *buffer, bool ring)
{
	return buffer->packets ? buffer->packet_bytes * (buffer->packets + ring) : 0;
}

uint64_t buffers_bytes(const struct buffer_shape plan[CHANNELS], bool ring)
{
	uint64_t sum = 0;

	for (int channel = 0; channel < CHANNELS; channel++)
		sum += buffer_bytes(&plan[channel], ring);
	return sum;
}

/* For each CPU, two for each buffer and one for the triggers' error counters. */
unsigned int buffers_descriptors(const struct buffer_shape plan[CHANNELS], unsigned int cpus)
{
	unsigned int each = 1;

	for (int channel = 0; channel < CHANNELS; channel++)
		each += plan[channel].packets ? 2 : 0;
	return each * cpus;
}

/* The largest buffer within `bytes`, or else the smallest. Both its numbers are powers of two. */
static struct buffer_shape fit(uint64_t bytes, bool packed, bool ring)
{
	uint64_t smallest_packet = packed ? SMALLEST_PACKED_PACKET : 0;
	struct buffer_shape best = { MAX(smallest_packet, (uint64_t)sysconf(_SC_PAGESIZE)), 2 };

	for (struct buffer_shape next = best; buffer_bytes(&next, ring) <= bytes;) {
		best = next;
		if (next.packets > UINT_MAX / 2)
			break;
		if (next.packets < 16 || next.packet_bytes >= LARGEST_PACKET)
			next.packets *= 2;
		else
			next.packet_bytes *= 2;
	}
	/*
	 * With a read timer, a program never writes to a descriptor that it may have closed and
	 * reused. Nobody reads a ring; the others are read eight times before they can fill.
	 */
	best.read_timer_us = buffer_bytes(&best, false) / 8 /
			     (packed ? PEAK_PACKED_BYTES_PER_US : PEAK_BYTES_PER_US);
	best.read_timer_us = ring ? 1000000 : MIN(MAX(best.read_timer_us, 1000), 10000);
	return best;
}

static void divide(struct buffer_shape plan[CHANNELS], uint64_t bytes,
		   const struct recorder_options *options)
{
	bool ring = options->ring;

	memset(plan, 0, CHANNELS * sizeof(*plan));
	if (options->detail != DETAIL_CONTROL)
		plan[CHANNEL_DATA] = fit(ring ? bytes / 4 * 3 : bytes / 9 * 8,
					 options->detail == DETAIL_PACKED, ring);
	else if (ring)
		plan[CHANNEL_DATA] = fit(bytes / 8, false, ring);
	bytes -= MIN(bytes, buffers_bytes(plan, ring));
	if (ring)
		plan[CHANNEL_STATE] = fit(bytes / 3 * 2, false, ring);
	bytes -= MIN(bytes, buffer_bytes(&plan[CHANNEL_STATE], ring));
	plan[CHANNEL_CONTROL] = fit(bytes, false, ring);
	if (!ring)
		plan[CHANNEL_CONTROL].read_timer_us = 10000;
	for (int channel = 0; options->read_ns && channel < CHANNELS; channel++)
		plan[channel].read_timer_us = options->read_ns / NS_PER_US;
}

static uint64_t default_per_cpu(const struct recorder_options *options,
				const struct machine *machine, unsigned int sharers)
{
	/* Data gets 32 MiB: a disk may stall for 0.4 s at 5 million packed records a second. */
	uint64_t most = options->detail == DETAIL_CONTROL ? 4 * MIB : LARGEST_PER_CPU;
	uint64_t share = MIN(DEFAULT_PER_HOST, machine->room / 3) / sharers / machine->cpus;

	return MIN(share, most);
}

/* The least, in whole steps that format_bytes() gives exactly, for which divide() fits. */
static uint64_t smallest_total(const struct recorder_options *options, unsigned int cpus)
{
	struct buffer_shape plan[CHANNELS];

	for (uint64_t total = 64 << 10;; total *= 2) {
		divide(plan, total / cpus, options);
		if (buffers_bytes(plan, options->ring) * cpus <= total)
			return total;
	}
}

static uint64_t per_cpu(const struct recorder_options *options, const struct machine *machine,
			unsigned int sharers)
{
	return options->buffer_bytes ? options->buffer_bytes / machine->cpus :
				       default_per_cpu(options, machine, sharers);
}

unsigned int buffers_plan_size(struct buffer_shape plan[CHANNELS], unsigned int size,
			       const struct recorder_options *options,
			       const struct machine *machine, unsigned int sharers)
{
	uint64_t first = per_cpu(options, machine, sharers);
	/*
	 * Processes wait in turn while the daemon clears their buffers. Few CPUs take long over
	 * that, and could not fill many large buffers either.
	 */
	uint64_t most = MIN(2 * DEFAULT_PER_HOST, LARGEST_SETS * LARGEST_PER_CPU * machine->cpus);
	uint64_t allowance = MIN(most, machine->room / 6) / sharers;
	uint64_t processes = MAX(allowance / machine->cpus / MAX(first, SMALLEST_PER_CPU), 1);

	divide(plan, MAX(first >> 2 * size, MIN(first, SMALLEST_PER_CPU)), options);
	return size == BUFFER_SIZES - 1 ? UINT_MAX : processes << 2 * size;
}

int buffers_plan(struct buffer_shape plan[CHANNELS], const struct recorder_options *options,
		 const struct machine *machine, unsigned int sharers, struct error *error)
{
	uint64_t asked = options->buffer_bytes, total;

	divide(plan, per_cpu(options, machine, sharers), options);
	total = buffers_bytes(plan, options->ring) * machine->cpus;
	if (asked && total > asked)
		return error_set(error, "%s is too little for the buffers of %u CPUs; give %s",
				 format_bytes(asked).text, machine->cpus,
				 format_bytes(smallest_total(options, machine->cpus)).text);
	if (total > machine->room)
		return error_set(error, "the buffers need %s, and /dev/shm has room for %s",
				 format_bytes(total).text, format_bytes(machine->room).text);
	return 0;
}
