// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An event names its caller by one number, which stands for the first few frames outside the verbs
 * libraries. The frames are written once, as call_site events, and the files that they lie in as
 * code_file events. Names and lines are looked up only when the trace is read.
 *
 * The numbers are hashes of paths, build IDs and offsets. So they mean the same in every process,
 * and stay right across exec() and when one library is loaded in place of another. Finding a file's
 * whole path takes system calls, so the tables here have keys of their own, made without it.
 */
#include "trace/core/callers.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "trace/core/lifecycle.h"
#include "trace/core/pool.h"
#include "trace/core/table.h"
#include "util/map.h"
#include "util/text.h"

#define FRAMES 4
#define MAX_SITES 4096

struct known_file {
	struct known_file *next;
	const struct sink *sink;
	uint64_t id;
	char build_id[EV_STRING_SIZE];
	char path[];
};

struct known_site {
	struct known_site *next;
	const struct sink *sink;
	int count;
	struct ev_call_site frames[FRAMES];
};

struct walk {
	const struct sink *sink;
	uint64_t key;
	int count;
	struct walk_frame {
		struct code_object object;
		uint64_t object_key, offset;
	} frames[FRAMES];
};

/* Changed under the lock; nothing is ever removed. */
static struct table file_table, site_table;
static struct known_file *files;
static struct known_site *sites;
static _Atomic(unsigned int) site_count;

/* Never 0 or 1, which are no keys of a table. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return (hash ^ hash >> 29) | 2;
}

bool callers_is_verbs_library(const struct code_object *object)
{
	static const char *const prefixes[] = { "libibverbs.so", "librdmacm.so", "libibvtrace-",
						"libibprof.so" };
	const char *name = basename(object->name);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	for (struct provider *provider = providers; provider; provider = provider->next)
		if (provider->base == object->start)
			return true;
	return strstr(name, "-rdmav");
}

static uint64_t key_of(const struct sink *sink, const struct code_object *object)
{
	uint64_t key = mix((uintptr_t)sink, map_hash_text(object->name));
	const uint8_t *id;

	for (size_t size = unwind_build_id(object, &id); size--;)
		key = mix(key, id[size]);
	return key;
}

static bool visit(void *data, const struct code_object *object, uintptr_t address)
{
	struct walk *walk = data;
	struct walk_frame *frame = &walk->frames[walk->count];

	if (callers_is_verbs_library(object))
		return true;
	frame->object = *object;
	frame->offset = address - object->bias;
	frame->object_key = walk->count && frame[-1].object.start == object->start ?
				    frame[-1].object_key :
				    key_of(walk->sink, object);
	walk->key = mix(mix(walk->key, frame->object_key), frame->offset);
	return ++walk->count < FRAMES;
}

static void emit_file(const struct known_file *file, const void *session)
{
	struct ev_code_file event = { .file = file->id };

	text_copy(event.build_id, sizeof(event.build_id), file->build_id);
	do {
		text_copy(event.path, sizeof(event.path), file->path + event.path_at);
		file->sink->emit(EV_CODE_FILE, "", &event, 0, session);
		event.path_at += strlen(event.path);
	} while (file->path[event.path_at]);
}

static void emit_site(const struct known_site *site, const void *session)
{
	for (int i = 0; i < site->count; i++)
		site->sink->emit(EV_CALL_SITE, "", &site->frames[i], 0, session);
}

/* The result is valid while the lock is held. */
static const char *path_of(const struct code_object *object)
{
	static char path[PATH_MAX];
	const char *name = object->name[0] ? object->name : program_invocation_name;
	ssize_t length;

	/* With no AT_BASE, the dynamic linker was run as the program, and the link leads to it. */
	if (!object->name[0] && getauxval(AT_BASE) &&
	    (length = readlink("/proc/self/exe", path, sizeof(path) - 1)) > 0) {
		path[length] = '\0';
		return path;
	}
	if (name[0] == '/' || !getcwd(path, sizeof(path) - 1))
		return name;
	length = (ssize_t)strlen(path);
	path[length++] = '/';
	text_copy(path + length, sizeof(path) - length, name);
	return path;
}

static const struct known_file *add_file(const struct sink *sink, const struct walk_frame *frame)
{
	static const char digits[] = "0123456789abcdef";
	const char *path = path_of(&frame->object);
	struct known_file *file = pool_alloc(sizeof(*file) + strlen(path) + 1);
	const uint8_t *id;
	size_t size = unwind_build_id(&frame->object, &id);

	if (!file || !table_put(&file_table, frame->object_key, file))
		return NULL;
	for (size_t i = 0; i < size && 2 * size < sizeof(file->build_id); i++) {
		file->build_id[2 * i] = digits[id[i] >> 4];
		file->build_id[2 * i + 1] = digits[id[i] & 15];
	}
	memcpy(file->path, path, strlen(path) + 1);
	file->id = mix(map_hash_text(path), map_hash_text(file->build_id));
	file->sink = sink;
	file->next = files;
	files = file;
	emit_file(file, NULL);
	return file;
}

static const struct known_site *add_site(const struct walk *walk)
{
	struct known_site *site = pool_alloc(sizeof(*site));
	uint64_t id = 0;

	site_count++;
	if (!site)
		return NULL;
	for (int i = 0; i < walk->count; i++) {
		const struct walk_frame *frame = &walk->frames[i];
		const struct known_file *file =
			table_get(&file_table, frame->object_key) ?: add_file(walk->sink, frame);

		site->frames[i] = (struct ev_call_site){ .file = file ? file->id : 0,
							 .offset = frame->offset,
							 .depth = i };
		id = mix(mix(id, site->frames[i].file), frame->offset);
	}
	for (int i = 0; i < walk->count; i++)
		site->frames[i].caller = id;
	site->sink = walk->sink;
	site->count = walk->count;
	site->next = sites;
	sites = site;
	emit_site(site, NULL);
	table_put(&site_table, walk->key, site);
	return site;
}

NOINLINE uint64_t callers_find(const struct sink *sink)
{
	struct walk walk = { sink };
	const struct known_site *site;
	int saved = errno;

	/* Then the call is the tracer's own, such as a query for a state dump. */
	if (core_lock_is_mine())
		return 0;
	unwind(visit, &walk);
	site = walk.count ? table_get(&site_table, walk.key) : NULL;
	if (!site && walk.count && site_count < MAX_SITES && lifecycle_join_tracer()) {
		core_lock();
		site = table_get(&site_table, walk.key) ?: add_site(&walk);
		core_unlock();
	}
	errno = saved;
	return site ? site->frames[0].caller : 0;
}

void callers_dump(const struct sink *sink, const void *session)
{
	for (const struct known_file *file = files; file; file = file->next)
		if (file->sink == sink)
			emit_file(file, session);
	for (const struct known_site *site = sites; site; site = site->next)
		if (site->sink == sink)
			emit_site(site, session);
}
