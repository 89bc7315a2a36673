// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/placement.h"

#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>

#include "inspect/threads.h"
#include "util/paths.h"
#include "util/text.h"

/* As many as `cpu_nodes` has bits. */
#define MOST_NODES 64
#define MOST_DEVICES 32

/* It is read once, since neither CPUs nor devices move. */
static struct {
	bool read;
	int node_count; /* the highest number plus one */
	cpu_set_t cpus[MOST_NODES];
	size_t device_count;
	struct ev_placement devices[MOST_DEVICES];
} machine;

/* The file has ranges such as 0-3,8-11. */
static bool read_cpus(int node, cpu_set_t *cpus)
{
	char path[PATH_MAX], *line = NULL, *at;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/devices/system/node/node%d/cpulist", sysfs_root(), node);
	file = fopen(path, "re");
	if (!file)
		return false;
	for (at = getline(&line, &size, file) > 1 ? line : NULL; at;
	     at = *at == ',' ? at + 1 : NULL) {
		unsigned long cpu = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : cpu;

		for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, cpus);
	}
	free(line);
	fclose(file);
	return true;
}

static void read_device(const char *folder)
{
	struct ev_placement *device = &machine.devices[machine.device_count];
	char path[PATH_MAX], line[16];
	FILE *file;
	int node;

	snprintf(path, sizeof(path), "%s/device/numa_node", folder);
	file = fopen(path, "re");
	if (!file)
		return;
	node = fgets(line, sizeof(line), file) ? atoi(line) : -1;
	fclose(file);
	if (node < 0 || node >= machine.node_count)
		return;
	device->device_node = node;
	text_copy(device->device, sizeof(device->device), basename(folder));
	machine.device_count++;
}

static void read_machine(void)
{
	char pattern[PATH_MAX];
	glob_t found;

	machine.read = true;
	for (int node = 0; node < MOST_NODES; node++)
		if (read_cpus(node, &machine.cpus[node]))
			machine.node_count = node + 1;
	snprintf(pattern, sizeof(pattern), "%s/class/infiniband/*", sysfs_root());
	if (machine.node_count < 2 || glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc && machine.device_count < MOST_DEVICES; i++)
		read_device(found.gl_pathv[i]);
	globfree(&found);
}

static void add_nodes(void *nodes, const struct ev_thread_state *thread)
{
	cpu_set_t allowed, both;

	if (sched_getaffinity((pid_t)thread->tid, sizeof(allowed), &allowed))
		return;
	for (int node = 0; node < machine.node_count; node++) {
		CPU_AND(&both, &allowed, &machine.cpus[node]);
		*(uint64_t *)nodes |= (uint64_t)(CPU_COUNT(&both) > 0) << node;
	}
}

void placement_write(struct recording *recording, struct watched *process, bool all)
{
	uint64_t nodes = 0;

	if (!machine.read)
		read_machine();
	if (machine.device_count)
		threads_visit(process->pid, 0, add_nodes, &nodes);
	if (!nodes || (nodes == process->look.cpu_nodes && !all))
		return;
	process->look.cpu_nodes = nodes;
	for (size_t i = 0; i < machine.device_count; i++) {
		struct event_writer_message message = { EV_PLACEMENT,
							.event.placement = machine.devices[i] };

		message.event.placement.cpu_nodes = nodes;
		message.event.placement.process = process->own_pid;
		message.event.placement.process_ns = process->pid_ns;
		helpers_write(&recording->helpers, &message);
	}
}
