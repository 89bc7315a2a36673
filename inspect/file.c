// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/file.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <json.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/json_stream.h"
#include "util/outfile.h"
#include "util/text.h"

#define MAGIC "ibvtrace_inspection"
/* It holds addresses and remote keys. */
#define FILE_MODE 0600

/* A field, or with an `event` all of that event's. A list of them ends with {}. */
struct saved_member {
	const char *name;
	size_t offset;
	enum ev_field_type type;
	enum ev_type event;
};

/* clang-format off */
#define FIELD(type, name) { #name, offsetof(OWNER, name), EV_FIELD_##type, EV_TYPES },
#define EVENT(event, layout, name) { #name, offsetof(OWNER, name), 0, EV_##event },
#define MEMBERS(kind) \
	static const struct saved_member kind##_members[] = { SEEN_LAYOUT_##kind(FIELD, EVENT) {} }

#define OWNER struct seen_process
MEMBERS(process);
#undef OWNER
#define OWNER struct seen_thread
MEMBERS(thread);
#undef OWNER
#define OWNER struct seen_device
MEMBERS(device);
#undef OWNER
#define OWNER struct seen_qp
MEMBERS(qp);
#undef OWNER
#define OWNER struct seen_cq
MEMBERS(cq);
#undef OWNER
#define OWNER struct seen_mr
MEMBERS(mr);

/* The lists of a process: X(member, kind). */
#define LISTS(X) X(threads, thread) X(devices, device) X(qps, qp) X(cqs, cq) X(mrs, mr)
/* clang-format on */

/* An event's fields as members. They are listed once, as a file may have millions of events. */
static const struct saved_member *members_of(enum ev_type event)
{
	static struct ev_field fields[EV_TYPES][EV_MAX_FIELDS];
	static struct saved_member members[EV_TYPES][EV_MAX_FIELDS + 1];
	int count = members[event][0].name ? 0 : ev_fields(event, fields[event]);

	for (int i = 0; i < count; i++) {
		const struct ev_field *field = &fields[event][i];

		members[event][i] =
			(struct saved_member){ field->name, field->offset, field->type, EV_TYPES };
	}
	return members[event];
}

static bool is_zero(const char *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* A 64-bit field is written as signed, which every reader of JSON can hold. */
static int64_t number_at(const void *at, enum ev_field_type type)
{
	switch (ev_field_size(type)) {
	case sizeof(uint8_t):
		return *(const uint8_t *)at;
	case sizeof(uint16_t):
		return *(const uint16_t *)at;
	case sizeof(uint32_t):
		return type == EV_FIELD_S32 ? *(const int32_t *)at :
					      (int64_t) * (const uint32_t *)at;
	default:
		return *(const int64_t *)at;
	}
}

/* Returns whether it fits. */
static bool store_number(void *at, enum ev_field_type type, int64_t value)
{
	switch (ev_field_size(type)) {
	case sizeof(uint8_t):
		*(uint8_t *)at = (uint8_t)value;
		break;
	case sizeof(uint16_t):
		*(uint16_t *)at = (uint16_t)value;
		break;
	case sizeof(uint32_t):
		*(uint32_t *)at = (uint32_t)value;
		break;
	default:
		*(int64_t *)at = value;
	}
	return number_at(at, type) == value;
}

static void put_members(struct json_stream *json, const struct saved_member *member,
			const void *object)
{
	for (; member->name; member++) {
		const char *at = (const char *)object + member->offset;
		bool nested = member->event != EV_TYPES;
		char address[INET6_ADDRSTRLEN];

		if (is_zero(at,
			    nested ? ev_infos[member->event].size : ev_field_size(member->type)))
			continue;
		if (nested) {
			json_open_object(json, member->name);
			put_members(json, members_of(member->event), at);
			json_close(json);
		} else if (member->type == EV_FIELD_STRING) {
			json_put_string(json, member->name, at);
		} else if (member->type == EV_FIELD_GID) {
			json_put_string(json, member->name,
					inet_ntop(AF_INET6, at, address, sizeof(address)));
		} else {
			json_put_int(json, member->name, number_at(at, member->type));
		}
	}
}

static void put_list(struct json_stream *json, const char *key, const struct saved_member *members,
		     const void *items, size_t count, size_t size)
{
	json_open_list(json, key);
	for (size_t i = 0; i < count; i++) {
		json_open_object(json, NULL);
		put_members(json, members, (const char *)items + i * size);
		json_close(json);
	}
	json_close(json);
}

#define PUT_LIST(list, kind)                                                             \
	put_list(&json, #list, kind##_members, process->list.items, process->list.count, \
		 sizeof(struct seen_##kind));

int inspection_save(const struct inspection *inspection, const char *path, struct error *error)
{
	struct json_stream json = {};
	struct outfile file;

	if (outfile_open(&file, path, FILE_MODE, error))
		return -1;
	json.out = file.stream;
	json_open_object(&json, NULL);
	json_put_uint(&json, MAGIC, INSPECTION_FORMAT);
	json_open_list(&json, "processes");
	array_for_each(&inspection->processes, process) {
		json_open_object(&json, NULL);
		put_members(&json, process_members, process);
		LISTS(PUT_LIST)
		json_close(&json);
	}
	json_close(&json);
	json_close(&json);
	if (!ferror(file.stream))
		return outfile_commit(&file, error);
	error_errno(error, "cannot write %s", path);
	outfile_discard(&file);
	return -1;
}

static bool get_field(json_object *value, enum ev_field_type type, char *at)
{
	if (type != EV_FIELD_STRING && type != EV_FIELD_GID)
		return json_object_is_type(value, json_type_int) &&
		       store_number(at, type, json_object_get_int64(value));
	if (!json_object_is_type(value, json_type_string))
		return false;
	if (type == EV_FIELD_GID)
		return inet_pton(AF_INET6, json_object_get_string(value), at) == 1;
	text_copy(at, EV_STRING_SIZE, json_object_get_string(value));
	return true;
}

static int get_members(json_object *from, const struct saved_member *member, void *object,
		       struct error *error)
{
	if (!object)
		return error_set(error, "out of memory");
	if (!json_object_is_type(from, json_type_object))
		return error_set(error, "an object is missing");
	for (; member->name; member++) {
		json_object *value = json_object_object_get(from, member->name);
		char *at = (char *)object + member->offset;

		if (value && member->event != EV_TYPES) {
			if (get_members(value, members_of(member->event), at, error))
				return -1;
		} else if (value && !get_field(value, member->type, at)) {
			return error_set(error, "\"%s\" has a bad value", member->name);
		}
	}
	return 0;
}

static json_object *get_list(json_object *from, const char *key, struct error *error)
{
	json_object *list = json_object_object_get(from, key);

	if (json_object_is_type(list, json_type_array))
		return list;
	error_set(error, "the list \"%s\" is missing", key);
	return NULL;
}

#define GET_LIST(name, kind)                                                        \
	list = get_list(from, #name, error);                                        \
	if (!list)                                                                  \
		return -1;                                                          \
	for (size_t i = 0; i < json_object_array_length(list); i++)                 \
		if (get_members(json_object_array_get_idx(list, i), kind##_members, \
				array_add(&process->name), error))                  \
			return -1;

static int check_process(const struct seen_process *process, struct error *error)
{
	bool sound = process->pid && process->time_ns <= INT64_MAX / 2 && process->span_ns &&
		     process->span_ns < process->time_ns;

	array_for_each(&process->qps, qp)
		sound &= qp->device < process->devices.count;
	array_for_each(&process->cqs, cq)
		sound &= cq->device < process->devices.count;
	array_for_each(&process->mrs, mr)
		sound &= mr->device < process->devices.count;
	return sound ? 0 : error_set(error, "a process lacks its PID, its time or a device");
}

static int get_process(json_object *from, struct seen_process *process, struct error *error)
{
	json_object *list;

	if (get_members(from, process_members, process, error))
		return -1;
	LISTS(GET_LIST)
	return check_process(process, error);
}

/* Takes over `process`. Each task of an srun may have saved all the processes of its host. */
static int add_process(struct inspection *inspection, struct seen_process *process,
		       struct error *error)
{
	struct seen_process *slot = NULL;

	array_for_each(&inspection->processes, known)
		if (known->pid == process->pid && !strcmp(known->host, process->host))
			slot = known;
	slot = slot ?: array_add(&inspection->processes);
	if (!slot || slot->time_ns > process->time_ns) {
		seen_process_clear(process);
		return slot ? 0 : error_set(error, "out of memory");
	}
	seen_process_clear(slot);
	*slot = *process;
	return 0;
}

static int get_processes(struct inspection *inspection, json_object *root, struct error *error)
{
	json_object *list = get_list(root, "processes", error);

	for (size_t i = 0; list && i < json_object_array_length(list); i++) {
		struct seen_process process = {};

		if (get_process(json_object_array_get_idx(list, i), &process, error)) {
			seen_process_clear(&process);
			return -1;
		}
		if (add_process(inspection, &process, error))
			return -1;
	}
	return list ? 0 : -1;
}

static int get_document(struct inspection *inspection, json_object *root, const char *path,
			struct error *error)
{
	json_object *format = json_object_object_get(root, MAGIC);

	if (!root)
		return error_set(error, "%s is damaged, or not from 'ibvtrace inspect --save'",
				 path);
	if (!json_object_is_type(format, json_type_int) || json_object_get_int(format) < 1)
		return error_set(error, "%s is not from 'ibvtrace inspect --save'", path);
	if (json_object_get_int(format) > INSPECTION_FORMAT)
		return error_set(error, "%s has format %d, and needs a newer ibvtrace", path,
				 json_object_get_int(format));
	return get_processes(inspection, root, error) ? error_wrap(error, "%s is damaged", path) :
							0;
}

int inspection_load(struct inspection *inspection, const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), result;
	struct stat status;

	if (fd < 0 || fstat(fd, &status)) {
		result = error_errno(error, "cannot read %s", path);
	} else if (S_ISDIR(status.st_mode)) {
		result = error_set(error,
				   "%s is a folder; name the saved files in it, or give a "
				   "trace to 'ibvtrace report'",
				   path);
	} else if (S_ISREG(status.st_mode) && !status.st_size) {
		result = error_set(error, "%s is empty", path);
	} else if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		result = error_set(error, "%s is a device, not a saved inspection", path);
	} else {
		json_object *root = json_object_from_fd(fd);

		result = get_document(inspection, root, path, error);
		json_object_put(root);
	}
	if (fd >= 0)
		close(fd);
	return result;
}
