// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/providers.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trace/core/lifecycle.h"
#include "trace/core/monitor.h"
#include "trace/core/pool.h"
#include "trace/core/recorder.h"
#include "trace/core/stack.h"
#include "util/debug.h"
#include "util/text.h"

_Atomic(struct provider *) providers;
struct tracked_device *devices;

static char trace_folder[PATH_MAX];

static void find_trace_folder(void *loader)
{
	char path[PATH_MAX];
	Dl_info info;

	if (!dladdr(loader, &info))
		return;
	text_copy(path, sizeof(path), info.dli_fname);
	core_lock();
	/* Now, since the name may be relative and the program may change directory. */
	if (!trace_folder[0] && !realpath(dirname(path), trace_folder))
		trace_folder[0] = '\0';
	core_unlock();
}

void providers_set_loader(const void *loader)
{
	static atomic_bool tried;

	if (loader && !tried)
		tried = stack_call_briefly(find_trace_folder, (void *)loader);
}

static bool has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (; *words; words += strcspn(words, " "), words += *words == ' ')
		if (length && !strncmp(words, word, length) && strchr(" ", words[length]))
			return true;
	return false;
}

/* "mlx5" from libmlx5.so.1 or libmlx5-rdmav34.so. */
static void name_from_file(char *name, size_t size, const char *path)
{
	const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;

	text_copy(name, size, strncmp(file, "lib", 3) ? "" : file + 3);
	name[strcspn(name, "-.")] = '\0';
}

static struct provider *find_provider(const Dl_info *library)
{
	_Atomic(struct provider *) *link = &providers;
	struct provider *provider;

	for (; (provider = *link); link = &provider->next)
		if (provider->base == library->dli_fbase)
			return provider;
	provider = pool_alloc(sizeof(*provider));
	if (provider) {
		provider->base = library->dli_fbase;
		name_from_file(provider->name, sizeof(provider->name), library->dli_fname);
		provider->has_direct_verbs = has_word("efa hns mlx4 mlx5", provider->name);
		*link = provider;
	}
	return provider;
}

static struct tracked_device *find_device(struct provider *provider, const char *name)
{
	struct tracked_device *device;

	for (device = devices; device; device = device->next)
		if (device->provider == provider && !strcmp(device->name, name))
			return device;
	device = pool_alloc(sizeof(*device) + (sizeof(*device->rings) << DEVICE_RING_BITS));
	if (device) {
		device->wants = provider->wants;
		device->provider = provider;
		device->next = devices;
		text_copy(device->name, sizeof(device->name), name);
		devices = device;
	}
	return device;
}

static bool find_trace_library(const char *name, char *path, size_t size)
{
	snprintf(path, size, "%s/lib%strace" PROVIDER_SUFFIX, trace_folder, name);
	return trace_folder[0] && name[0] && !access(path, R_OK);
}

/* Several providers that we do not know share the generic library, and it starts only once. */
static bool is_started(const struct sink *sink)
{
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->sink == sink)
			return true;
	return false;
}

static const struct sink *load_sink(const struct provider *provider, const char *provider_path)
{
	static const struct sink_version version = SINK_VERSION;
	static const struct sink_host host = { monitor_wake };
	char path[PATH_MAX + 128];
	const struct sink *sink;
	void *library;

	if (!find_trace_library(provider->name, path, sizeof(path)) &&
	    (has_word(STOCK_PROVIDERS " rdmacm shm", provider->name) ||
	     !find_trace_library("generic", path, sizeof(path)))) {
		if (trace_folder[0])
			debug_stand_down("the trace library %s is not installed", path);
		return NULL;
	}
	if (!lifecycle_prepare_tracer())
		return NULL;
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	sink = library ? dlsym(library, SINK_SYMBOL) : NULL;
	if (!sink) {
		debug_stand_down("cannot load a trace library: %s", dlerror());
		return NULL;
	}
	if (memcmp(&sink->version, &version, sizeof(version)) != 0) {
		debug_stand_down("%s is of another version than the running core", path);
		return NULL;
	}
	if (!lifecycle_start_tracer(sink))
		return NULL;
	if (!is_started(sink) &&
	    !sink->start(&host, dlopen(provider_path, RTLD_LAZY | RTLD_NOLOAD))) {
		debug_stand_down("lttng-ust has refused the events of %s", path);
		return NULL;
	}
	debug_say("loaded %s", path);
	return sink;
}

struct tracked_device *providers_open_device(const void *code, const char *name)
{
	struct provider *provider = NULL;
	struct tracked_device *device = NULL;
	Dl_info library;

	if (dladdr(code, &library)) {
		core_lock();
		provider = find_provider(&library);
		device = provider ? find_device(provider, name) : NULL;
		core_unlock();
	}
	if (!device) {
		debug_stand_down("cannot note the provider of %s", name);
	} else if (lifecycle_begin_setup()) {
		const struct sink *sink =
			provider->tried ? NULL : load_sink(provider, library.dli_fname);

		dlerror();
		provider->tried = true;
		if (sink)
			lifecycle_add_sink(provider, sink);
		lifecycle_end_setup();
	}
	if (!device || !device_wants(device))
		recorder_report_untraced();
	return device;
}
