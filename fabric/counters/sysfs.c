// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads ports from class/infiniband/DEVICE/ports/N. The standard counters, in counters/, get the
 * names that perfquery gives them. Every other file there or in hw_counters/ is a driver's own
 * counter, and keeps its file's name.
 */
#include "fabric/counters/sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <unistd.h>

#include "format/shm_port.h"
#include "util/clock.h"
#include "util/paths.h"
#include "util/text.h"
#include "util/units.h"

#define VALUE_SIZE 128

struct sysfs_path {
	char path[PATH_MAX];
};

static struct sysfs_path below(const char *folder, const char *name)
{
	struct sysfs_path joined;

	if (snprintf(joined.path, sizeof(joined.path), "%s/%s", folder, name) >= PATH_MAX)
		*joined.path = 0;
	return joined;
}

bool sysfs_is_own(void)
{
	char root[PATH_MAX];

	return realpath(sysfs_root(), root) && !strcmp(root, "/sys");
}

static struct sysfs_path devices_folder(void)
{
	return below(sysfs_root(), "class/infiniband");
}

static struct sysfs_path device_folder(const struct reading *reading)
{
	return below(devices_folder().path, reading->device);
}

static struct sysfs_path port_folder(const struct reading *reading)
{
	char name[16];

	snprintf(name, sizeof(name), "ports/%u", reading->port);
	return below(device_folder(reading).path, name);
}

/* Gives the first line. On failure it is empty, and errno says why. */
static bool read_value(const char *folder, const char *name, char text[VALUE_SIZE])
{
	int fd = open(below(folder, name).path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t size = fd < 0 ? -1 : read(fd, text, VALUE_SIZE - 1);
	int cause = errno;

	if (fd >= 0)
		close(fd);
	text[size < 0 ? 0 : size] = 0;
	text[strcspn(text, "\r\n")] = 0;
	errno = cause;
	return size >= 0;
}

/* The number at a file's start, as in "4: ACTIVE" or "0x1f"; 0 if there is none. */
static unsigned long read_number(const char *folder, const char *name)
{
	char text[VALUE_SIZE];

	read_value(folder, name, text);
	return strtoul(text, NULL, 0);
}

/* A GUID, or the lower half of a GID. */
static uint64_t read_guid(const char *folder, const char *name)
{
	const size_t length = strlen("0000:0000:0000:0000");
	char text[VALUE_SIZE];
	struct error ignored;
	uint64_t guid;

	read_value(folder, name, text);
	if (strlen(text) < length || parse_guid(text + strlen(text) - length, &guid, &ignored))
		return 0;
	return guid;
}

/* "100 Gb/sec (4X EDR)", or "10 Gb/sec (4X)" for SDR. Some drivers give "0 GB/sec". */
static void read_rate(struct reading *reading, const char *folder)
{
	char text[VALUE_SIZE], lanes[4], speed[8] = "SDR", name[16];
	double gbps;

	read_value(folder, "rate", text);
	gbps = isdigit((unsigned char)*text) ? strtod(text, NULL) : 0;
	reading->link.rate = (struct rate){};
	reading->gbps = 0;
	if (!(gbps > 0 && gbps < 1e6) || reading->link.state == STATE_DOWN)
		return;
	reading->gbps = gbps;
	/* For other link layers, the kernel makes up a width and a speed to fit the rate. */
	if (reading->layer != LAYER_INFINIBAND ||
	    sscanf(text, "%*[^(](%3[0-9]X %7[A-Z0-9]", lanes, speed) < 1)
		return;
	snprintf(name, sizeof(name), "%sx%s", lanes, speed);
	if (rate_parse(name, &reading->link.rate))
		reading->gbps = rate_gbps(reading->link.rate);
}

static void read_identity(struct reading *reading, const char *device, const char *port)
{
	unsigned long state = read_number(port, "state"),
		      physical = read_number(port, "phys_state");
	char text[VALUE_SIZE];
	bool infiniband;

	read_value(device, "node_desc", text);
	text_copy(reading->description, sizeof(reading->description), text);
	read_value(port, "link_layer", text);
	infiniband = !*text || !strcmp(text, "InfiniBand");
	reading->layer = infiniband		   ? LAYER_INFINIBAND :
			 !strcmp(text, "Ethernet") ? LAYER_ETHERNET :
						     LAYER_OTHER;
	reading->node_guid = read_guid(device, "node_guid");
	reading->guid = (infiniband ? read_guid(port, "gids/0") : 0) ?: reading->node_guid;
	reading->lid = infiniband ? read_number(port, "lid") : 0;
	if (reading->lid > MAX_UNICAST_LID)
		reading->lid = 0;
	reading->link.state = state_name(state) ? state : 0;
	reading->link.physical = physical_name(physical) ? physical : 0;
	read_rate(reading, port);
}

static bool read_counter(struct reading *reading, const char *folder, const char *file,
			 const char *name, int bits)
{
	char text[VALUE_SIZE];
	struct error ignored;
	uint64_t value;

	if (!read_value(folder, file, text))
		return errno == ENOENT ||
		       reading_miss(reading, name,
				    errno == EOPNOTSUPP ? COUNTER_UNSUPPORTED : COUNTER_UNREADABLE);
	if (!strncmp(text, "N/A", 3))
		return reading_miss(reading, name, COUNTER_UNSUPPORTED);
	if (parse_number(text, 0, UINT64_MAX, &value, &ignored))
		return reading_miss(reading, name, COUNTER_UNREADABLE);
	return reading_set(reading, name, value, UINT64_MAX >> (64 - bits), clock_now_ns());
}

/*
 * Where a device has 64-bit counters, the kernel gives them in the files of the 32-bit ones, so
 * such a file is saturated only when it is exactly at the 32-bit limit. Mellanox OFED and older
 * vendor kernels keep the 64-bit counters apart, in counters_ext/.
 */
static bool read_standard(struct reading *reading, const char *port,
			  const struct counter_type *standard)
{
	struct sysfs_path extended = below(port, "counters_ext");
	const char *file = standard->extended_file;

	if (file && !access(below(extended.path, file).path, F_OK)) {
		const struct counter *counter;

		if (!read_counter(reading, extended.path, file, standard->name, 64))
			return false;
		/* After a read that merely failed, the 32-bit value would look like a reset. */
		counter = reading_find(reading, standard->name);
		if (counter && counter->state != COUNTER_UNSUPPORTED)
			return true;
	}
	return read_counter(reading, below(port, "counters").path, standard->file, standard->name,
			    standard->bits);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Returns the one copy of a driver's name for a counter, which is never freed. */
static const char *intern_name(const char *name)
{
	static void *names;
	char **found = tfind(name, &names, compare_names);
	char *copy = found ? NULL : strdup(name);

	if (copy && !(found = tsearch(copy, &names, compare_names)))
		free(copy);
	return found ? *found : NULL;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct listing {
	struct dirent **entries;
	int count; /* -1 if the folder cannot be read */
};

static struct listing list(const char *folder)
{
	struct listing listing = {};

	listing.count = scandir(folder, &listing.entries, is_visible, versionsort);
	return listing;
}

static void listing_free(struct listing listing)
{
	while (listing.count > 0)
		free(listing.entries[--listing.count]);
	free(listing.entries);
}

/* Only counters/ `has_standards`. In hw_counters/, a file of the same name is the driver's. */
static bool is_drivers_own(const struct reading *reading, const char *file, bool has_standards)
{
	const struct counter *known = reading_find(reading, file);

	for (const struct counter_type *type = counter_types; has_standards && type->file; type++)
		if (!strcmp(file, type->file))
			return false;
	/* lifespan is a setting: how long the driver may cache the others. */
	return strcmp(file, "lifespan") != 0 && !(known && known->state == COUNTER_READ);
}

static bool read_drivers_own(struct reading *reading, const char *folder, bool has_standards)
{
	struct listing files = list(folder);
	bool ok = true;

	for (int i = 0; ok && i < files.count; i++) {
		const char *name = intern_name(files.entries[i]->d_name);

		ok = name && (!is_drivers_own(reading, name, has_standards) ||
			      read_counter(reading, folder, name, name, 64));
	}
	listing_free(files);
	return ok;
}

bool sysfs_read(struct reading *reading)
{
	struct sysfs_path device = device_folder(reading), port = port_folder(reading);
	struct sysfs_path counters = below(port.path, "counters");

	reading_begin(reading);
	if (!read_value(port.path, "state", (char[VALUE_SIZE]){}) && errno == ENOENT &&
	    reading->link.state) {
		reading->problem = "the device is gone";
		return true;
	}
	read_identity(reading, device.path, port.path);
	for (const struct counter_type *type = counter_types; type->file; type++)
		if (!read_standard(reading, port.path, type))
			return false;
	/* Some drivers count for the whole device. That goes with its first port. */
	return read_drivers_own(reading, counters.path, true) &&
	       read_drivers_own(reading, below(port.path, "hw_counters").path, false) &&
	       (reading->port > 1 ||
		read_drivers_own(reading, below(device.path, "hw_counters").path, false));
}

static bool add_ports(struct readings *readings, const char *device, unsigned int wanted)
{
	struct listing ports = list(below(below(devices_folder().path, device).path, "ports").path);
	bool ok = true;

	for (int i = 0; ok && i < ports.count; i++) {
		struct reading *reading;
		struct error ignored;
		uint64_t number;

		if (parse_number(ports.entries[i]->d_name, 0, 255, &number, &ignored) ||
		    (wanted && number != wanted))
			continue;
		reading = array_add(&readings->ports);
		ok = reading;
		if (ok) {
			*reading = (struct reading){ .source = SOURCE_SYSFS, .port = number };
			text_copy(reading->device, sizeof(reading->device), device);
			read_identity(reading, device_folder(reading).path,
				      port_folder(reading).path);
		}
	}
	listing_free(ports);
	return ok;
}

int sysfs_list(struct readings *readings, const char *device, unsigned int port,
	       struct error *error)
{
	struct sysfs_path folder = devices_folder();
	struct listing devices = list(folder.path);
	bool ok = true;

	if (devices.count < 0 && errno != ENOENT)
		return error_errno(error, "cannot read %s", folder.path);
	for (int i = 0; ok && i < devices.count; i++) {
		const char *name = devices.entries[i]->d_name;

		/* Under `run --shm` it is listed, but its counters are elsewhere. */
		if (!strcmp(name, SHM_DEVICE_NAME))
			continue;
		if (!device || !strcmp(device, name))
			ok = add_ports(readings, name, port);
	}
	listing_free(devices);
	return ok ? 0 : error_set(error, "out of memory");
}
