/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The events of definitions.h as C types and as tables. Each layout is a struct ev_<layout>. In
 * the trace, every event also has `pid`, `pid_ns` and `dev` before its own fields. Needs only libc;
 * all here is constant and thread safe.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/events/definitions.h"

/* The trace format's version, in state_process. It rises only when a reader must know. */
#define EV_FORMAT 2
/* Only batches have changed since this one, so a process that writes none still states it. */
#define EV_FORMAT_UNPACKED 1

#define EV_PROVIDER_PREFIX "ibv_"
#define EV_PACKED_PREFIX "ibvpack_"

#define EV_UNKNOWN UINT32_MAX
#define EV_NO_OPCODE UINT8_MAX
#define EV_STRING_SIZE 72
#define EV_MAX_FIELDS 96

enum ev_queue {
	EV_QUEUE_SEND,
	EV_QUEUE_RECV,
	EV_QUEUE_SRQ,
	EV_QUEUE_WQ
};
enum ev_origin {
	EV_ORIGIN_CREATED,
	EV_ORIGIN_ADOPTED,
	EV_ORIGIN_OPENED,
	EV_ORIGIN_DEVX
};
enum ev_mr_kind {
	EV_MR_NORMAL,
	EV_MR_DMABUF,
	EV_MR_DEVICE_MEMORY,
	EV_MR_NULL,
	EV_MR_IMPORTED,
	EV_MR_DEVX, /* a key that DevX made; only its `iova` is known, not its `addr` */
	EV_MR_UMR /* the same, but work requests set its range and access, which are not known */
};
/* Of a count that comes from sampling. */
enum ev_accuracy {
	EV_ACCURACY_UNKNOWN,
	EV_ACCURACY_EXACT,
	EV_ACCURACY_ESTIMATE
};
/* After any of the first three, the counts begin again from 0, as number `series` + 1. */
enum ev_tally_reason {
	EV_TALLY_START, /* the recording has had the process since it loaded the tracer */
	EV_TALLY_JOIN, /* it has just begun to get the process's events, or begun again */
	EV_TALLY_DUMP,
	EV_TALLY_PERIOD,
	EV_TALLY_EXIT
};
/* enum ibv_gid_type plus one, so that 0 is "not known". */
enum ev_gid_type {
	EV_GID_UNKNOWN,
	EV_GID_IB,
	EV_GID_ROCE_V1,
	EV_GID_ROCE_V2
};

/* How far an rdma_cm ID has got. */
enum ev_cm_state {
	EV_CM_IDLE,
	EV_CM_LISTENING,
	EV_CM_RESOLVING, /* or resolved, and yet to connect */
	EV_CM_CONNECTING,
	EV_CM_REQUESTED, /* a server's, which the program has yet to accept or reject */
	EV_CM_ACCEPTING,
	EV_CM_REFUSED, /* by this end */
	EV_CM_CONNECTED,
	EV_CM_DISCONNECTED,
	EV_CM_FAILED
};
/* The low byte of enum rdma_port_space. */
enum ev_cm_space {
	EV_CM_PS_IPOIB = 0x02,
	EV_CM_PS_TCP = 0x06,
	EV_CM_PS_UDP = 0x11,
	EV_CM_PS_IB = 0x3f
};

/* clang-format off */
/* The kernel's enum rdma_cm_event_type, in its order. */
#define EV_CM_EVENT_TYPES(X) \
	X(ADDR_RESOLVED) X(ADDR_ERROR) X(ROUTE_RESOLVED) X(ROUTE_ERROR) X(CONNECT_REQUEST) \
	X(CONNECT_RESPONSE) X(CONNECT_ERROR) X(UNREACHABLE) X(REJECTED) X(ESTABLISHED) \
	X(DISCONNECTED) X(DEVICE_REMOVAL) X(MULTICAST_JOIN) X(MULTICAST_ERROR) X(ADDR_CHANGE) \
	X(TIMEWAIT_EXIT)
#define EV_CM_EVENT_CONSTANT(name) EV_CM_EVENT_##name,
enum ev_cm_event_type { EV_CM_EVENT_TYPES(EV_CM_EVENT_CONSTANT) };
/* clang-format on */

/* Two of the reasons that InfiniBand's CM gives for a reject. */
enum {
	EV_CM_REJECT_NO_LISTENER = 8,
	EV_CM_REJECT_CONSUMER = 28
};

/* Opcodes of verbs.h that older headers lack. */
enum {
	EV_WR_FLUSH = 14,
	EV_WR_ATOMIC_WRITE = 15,
	EV_WC_FLUSH = 8,
	EV_WC_ATOMIC_WRITE = 9
};

/* In the trace, text as inet_ntop() gives it for IPv6. */
struct ev_address {
	uint8_t raw[16];
};

/* In the trace, a string: `size` bytes, none of them 0. */
struct ev_blob {
	const void *data;
	size_t size;
};

/* clang-format off */

/* Field types that are enumerations of one byte. */
#define EV_ENUMS(X) \
	X(WR_OPCODE) X(WC_OPCODE) X(WC_STATUS) X(QP_STATE) X(QP_TYPE) X(MTU) X(EVENT_TYPE) \
	X(PORT_STATE) X(LINK_LAYER) X(GID_TYPE) X(TRANSPORT) X(SRQ_TYPE) X(QUEUE) X(ORIGIN) \
	X(MR_KIND) X(CM_EVENT) X(CM_STATE) X(CM_SPACE) X(TALLY_REASON) X(ACCURACY)

/* The other field types. Those that begin with X are shown in hexadecimal. */
#define EV_SCALARS(X) \
	X(U8, uint8_t, ) X(U16, uint16_t, ) X(U32, uint32_t, ) X(U64, uint64_t, ) \
	X(S32, int32_t, ) X(X8, uint8_t, ) X(X32, uint32_t, ) X(X64, uint64_t, ) \
	X(XS32, int32_t, ) \
	X(STRING, char, [EV_STRING_SIZE]) X(GID, struct ev_address, ) X(BLOB, struct ev_blob, )

#define EV_SCALAR_TYPEDEF(type, c_type, array) typedef c_type ev_##type##_t array;
#define EV_ENUM_TYPEDEF(type) typedef uint8_t ev_##type##_t;
EV_SCALARS(EV_SCALAR_TYPEDEF)
EV_ENUMS(EV_ENUM_TYPEDEF)

#define EV_SCALAR_CONSTANT(type, c_type, array) EV_FIELD_##type,
#define EV_ENUM_CONSTANT(type) EV_FIELD_##type,
enum ev_field_type { EV_SCALARS(EV_SCALAR_CONSTANT) EV_ENUMS(EV_ENUM_CONSTANT) EV_FIELD_TYPES };

#define EV_MEMBER(type, name) ev_##type##_t name;
#define EV_NESTED(layout, member, prefix) struct ev_##layout member;
#define EV_STRUCT(layout) struct ev_##layout { EV_LAYOUT_##layout(EV_MEMBER, EV_NESTED) };
EV_LAYOUTS(EV_STRUCT)

#define EV_CONSTANT(constant, name, layout, class) EV_##constant,
enum ev_type { EV_EVENTS(EV_CONSTANT) EV_TYPES };

/* Any event's fields, under the event's name. */
#define EV_UNION_MEMBER(constant, name, layout, class) struct ev_##layout name;
union ev_any { EV_EVENTS(EV_UNION_MEMBER) };

/* clang-format on */

enum ev_class {
	EV_CLASS_DATA, /* one for each request or completion */
	EV_CLASS_PACKED, /* the same in bulk, as ibvpack_<provider>:* */
	EV_CLASS_FAULT, /* failures on the data path */
	EV_CLASS_CONTROL,
	EV_CLASS_STATE, /* the dump of live objects */
	EV_CLASS_STAGE, /* a program's own stages, which may be as frequent as requests */
	EV_CLASS_SHM,
	EV_CLASS_CM, /* control events that only rdma_cm has */
	EV_CLASS_HOST,
	EV_CLASS_TALLY, /* what shows that the others are all there */
	EV_CLASS_PROGRESS, /* running totals, which tallies do not count */
	EV_CLASS_DIGEST, /* in digests only: what stands in for the events that they leave out */
};

/* Which of a tally's counts an event is in. */
enum ev_counter {
	EV_COUNTER_DATA,
	EV_COUNTER_BATCHES,
	EV_COUNTER_OTHER,
	EV_COUNTERS
};

static inline enum ev_counter ev_counter_of(enum ev_class class)
{
	if (class == EV_CLASS_DATA || class == EV_CLASS_STAGE || class == EV_CLASS_SHM)
		return EV_COUNTER_DATA;
	return class == EV_CLASS_PACKED ? EV_COUNTER_BATCHES : EV_COUNTER_OTHER;
}

struct ev_info {
	const char *name;
	enum ev_class class;
	size_t size; /* of its struct */
	const struct ev_member *members;
};

extern const struct ev_info ev_infos[EV_TYPES];

/* Returns the event of that name, or EV_TYPES. */
enum ev_type ev_type_named(const char *name);

struct ev_field {
	char name[32];
	enum ev_field_type type;
	uint16_t offset; /* in the event's struct */
};

/* Lists an event's own fields in the trace's order, nested ones flattened, and counts them. */
int ev_fields(enum ev_type type, struct ev_field fields[EV_MAX_FIELDS]);

/* The size of a field of this type in a struct. */
size_t ev_field_size(enum ev_field_type type);

static inline bool ev_field_is_hex(enum ev_field_type type)
{
	return type == EV_FIELD_X8 || type == EV_FIELD_X32 || type == EV_FIELD_X64 ||
	       type == EV_FIELD_XS32;
}

struct ev_label {
	const char *name;
	uint8_t value;
};

struct ev_enum {
	const char *name;
	const struct ev_label *labels;
	size_t count;
};

/* The labels of an enumeration, as verbs.h names them; NULL for any other type. */
const struct ev_enum *ev_enum_of(enum ev_field_type type);

/* Such as "IBV_WC_RETRY_EXC_ERR"; NULL for a value with no name. */
const char *ev_label(enum ev_field_type type, unsigned int value);
