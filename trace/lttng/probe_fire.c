// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Writes one event into every recording that wants it. */
#include "trace/lttng/probe_format.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include <lttng/urcu/static/urcu-ust.h>
#include <lttng/urcu/urcu-ust.h>
#include <lttng/ust-events.h>
#include <lttng/ust-ringbuffer-context.h>

#include "trace/lttng/tally.h"
#include "util/macros.h"

/* For more, glibc's memcpy() uses `rep movsb`, which on AMD is slow to an unaligned place. */
#define BLOB_PIECE 2048U

/* The event's bytes, made once for all listeners. Only the last field can be a blob with content.
 */
struct probe_firing {
	const struct probe_call *call;
	struct ev_blob blob;
	char *echo;
	bool written;
	size_t size;
	char bytes[PROBE_MAX_PAYLOAD];
};

/* The analyzer cannot know that registering a thread either sets its reader or aborts. */
#ifdef __clang_analyzer__
#define read_lock lttng_ust_urcu_read_lock
#else
#define read_lock _lttng_ust_urcu_read_lock
#endif

static char *put_string(char *to, const char *text)
{
	size_t length = strnlen(text, EV_STRING_SIZE - 1);

	memcpy(to, text, length);
	to[length] = '\0';
	return to + length + 1;
}

static void serialise(struct probe_firing *firing)
{
	const struct probe_call *call = firing->call;
	const struct probe_format *format = call->probe->format;
	char *to = firing->bytes;

	if (format->common) {
		to = mempcpy(to, &call->process, sizeof(call->process));
		to = put_string(to, call->dev);
	}
	for (const struct probe_step *step = format->steps; step->kind != STEP_END; step++) {
		const char *from = (const char *)call->event + step->offset;

		if (step->kind == STEP_COPY) {
			to = mempcpy(to, from, step->size);
		} else if (step->kind == STEP_ECHO) {
			firing->echo = to;
			*to++ = 0;
		} else if (step->kind == STEP_STRING) {
			to = put_string(to, from);
		} else if (step->kind == STEP_GID) {
			inet_ntop(AF_INET6, from, to, INET6_ADDRSTRLEN);
			to += strlen(to) + 1;
		} else if (step[1].kind != STEP_END) {
			*to++ = '\0';
		} else {
			memcpy(&firing->blob, from, sizeof(firing->blob));
		}
	}
	firing->size = to - firing->bytes;
}

/* Appends a field to a filter's stack, as 64 bits or a pointer, and returns its size in `bytes`. */
static size_t push_field(char **stack, const char *bytes, enum ev_field_type type)
{
	size_t size = ev_field_size(type);
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		int32_t s32;
		int64_t s64;
	} value;

	if (type == EV_FIELD_BLOB)
		return 1;
	if (type == EV_FIELD_STRING || type == EV_FIELD_GID) {
		*stack = mempcpy(*stack, &bytes, sizeof(bytes));
		return strlen(bytes) + 1;
	}
	memcpy(&value, bytes, size);
	if (type == EV_FIELD_S32 || type == EV_FIELD_XS32)
		value.s64 = value.s32;
	else if (size != sizeof(value.s64))
		value.s64 = size == 1 ? value.u8 : size == 2 ? value.u16 : value.u32;
	*stack = mempcpy(*stack, &value.s64, sizeof(value.s64));
	return size;
}

/* Runs the listener's filter, and sends a trigger's notification. Returns whether it passed. */
static NOINLINE bool interpret(struct lttng_ust_event_common *event,
			       const struct probe_firing *firing,
			       struct lttng_ust_probe_ctx *context)
{
	const struct probe_format *format = firing->call->probe->format;
	const char *bytes = firing->bytes;
	int64_t words[EV_MAX_FIELDS + PROBE_COMMON_FIELDS];
	char *stack = (char *)words;

	if (format->common) {
		bytes += push_field(&stack, bytes, EV_FIELD_U32);
		bytes += push_field(&stack, bytes, EV_FIELD_U32);
		bytes += push_field(&stack, bytes, EV_FIELD_STRING);
	}
	for (int i = 0; i < format->field_count; i++)
		bytes += push_field(&stack, bytes, format->fields[i].type);

	if (CMM_ACCESS_ONCE(event->eval_filter) &&
	    event->run_filter(event, (char *)words, context, NULL) != LTTNG_UST_EVENT_FILTER_ACCEPT)
		return false;
	if (event->type == LTTNG_UST_EVENT_TYPE_NOTIFIER) {
		struct lttng_ust_event_notifier *notifier = event->child;
		struct lttng_ust_notification_ctx notification = {
			.struct_size = sizeof(notification),
			.eval_capture = CMM_ACCESS_ONCE(notifier->eval_capture),
		};

		notifier->notification_send(notifier, (char *)words, context, &notification);
	}
	return true;
}

/* The session that an event goes to; NULL for a trigger, or if the recording is not running. */
static const struct lttng_ust_session *recording_of(const struct lttng_ust_event_common *event)
{
	const struct lttng_ust_event_recorder *recorder = event->child;
	const struct lttng_ust_channel_common *channel;

	if (event->type != LTTNG_UST_EVENT_TYPE_RECORDER || !CMM_ACCESS_ONCE(event->enabled))
		return NULL;
	channel = recorder->chan->parent;
	if (!CMM_ACCESS_ONCE(channel->session->active) || !CMM_ACCESS_ONCE(channel->enabled))
		return NULL;
	return channel->session;
}

/* Call these two inside an RCU read-side section. */
static const struct lttng_ust_tracepoint_probe *listeners_of(const struct probe *probe)
{
	static const struct lttng_ust_tracepoint_probe none;

	/* Pairs with lttng-ust's publication of a new array. */
	return __atomic_load_n(&probe->site.probes, __ATOMIC_CONSUME) ?: &none;
}

static bool records_all(const struct probe *probe, const struct lttng_ust_session *session)
{
	if (!probe)
		return false;
	for (const struct lttng_ust_tracepoint_probe *l = listeners_of(probe); l->func; l++) {
		const struct lttng_ust_event_common *event = l->data;

		if (l->func == (void (*)(void))probe_callback && recording_of(event) == session &&
		    !CMM_ACCESS_ONCE(event->eval_filter))
			return true;
	}
	return false;
}

/* Returns whether there was room for it. */
static bool write_event(struct lttng_ust_event_recorder *recorder,
			const struct probe_firing *firing, struct lttng_ust_probe_ctx *context)
{
	const struct lttng_ust_channel_buffer_ops *ops = recorder->chan->ops;
	struct lttng_ust_ring_buffer_ctx ring;

	lttng_ust_ring_buffer_ctx_init(
		&ring, recorder, firing->size + (firing->blob.data ? firing->blob.size + 1 : 0), 1,
		context);
	if (ops->event_reserve(&ring) < 0)
		return false;
	ops->event_write(&ring, firing->bytes, firing->size, 1);
	if (firing->blob.data) {
		for (size_t at = 0; at < firing->blob.size; at += BLOB_PIECE)
			ops->event_write(&ring, (const char *)firing->blob.data + at,
					 MIN(firing->blob.size - at, BLOB_PIECE), 1);
		ops->event_write(&ring, "", 1, 1);
	}
	ops->event_commit(&ring);
	return true;
}

void probe_callback(void *listener, struct probe_firing *firing)
{
	struct lttng_ust_probe_ctx context = { sizeof(context), __builtin_return_address(0) };
	struct lttng_ust_event_common *event = listener;
	const struct lttng_ust_session *session = recording_of(event);
	const struct probe_call *call = firing->call;
	struct tally *tally;
	uint16_t series;
	bool written;

	if (firing->echo)
		*firing->echo = session && (records_all(call->originals[0], session) ||
					    records_all(call->originals[1], session));
	if (unlikely(!session)) {
		if (event->type == LTTNG_UST_EVENT_TYPE_NOTIFIER && CMM_ACCESS_ONCE(event->enabled))
			interpret(event, firing, &context);
		return;
	}
	if (unlikely(call->session && call->session != session) ||
	    (unlikely(CMM_ACCESS_ONCE(event->eval_filter)) && !interpret(event, firing, &context)))
		return;

	tally = tally_of(call->tallies, session);
	series = tally ? tally->series : 0;
	written = write_event(event->child, firing, &context);
	firing->written |= written;
	if (tally)
		tally_count(tally, series, call->counter + (written ? 0 : TALLY_REFUSED));
}

bool probe_fire(const struct probe_call *call)
{
	struct probe_firing firing;
	int saved = errno;

	firing.call = call;
	firing.blob.data = NULL;
	firing.echo = NULL;
	firing.written = false;
	serialise(&firing);

	read_lock();
	if (likely(!call->paused || !*call->paused))
		for (const struct lttng_ust_tracepoint_probe *l = listeners_of(call->probe);
		     l->func; l++)
			((__typeof__(&probe_callback))l->func)(l->data, &firing);
	_lttng_ust_urcu_read_unlock();
	errno = saved;
	return firing.written;
}

void probe_visit_recordings(const struct probe *probe,
			    void (*visit)(void *data, const void *session, uintptr_t identity),
			    void *data)
{
	if (!probe_enabled(probe))
		return;
	read_lock();
	for (const struct lttng_ust_tracepoint_probe *l = listeners_of(probe); l->func; l++) {
		const struct lttng_ust_session *session =
			l->func == (void (*)(void))probe_callback ? recording_of(l->data) : NULL;

		if (session)
			visit(data, session, (uintptr_t)session->priv * 31 + (uintptr_t)l->data);
	}
	_lttng_ust_urcu_read_unlock();
}

static void add_recording(void *data, const void *session, uintptr_t identity)
{
	struct recordings *found = data;

	found->count++;
	found->sum += (uintptr_t)session;
}

struct recordings probe_recordings(const struct probe *probe)
{
	struct recordings found = {};

	probe_visit_recordings(probe, add_recording, &found);
	return found;
}

static void strike_if_same(void *data, const void *session, uintptr_t identity)
{
	const void **sought = data;

	if (*sought == session)
		*sought = NULL;
}

bool probe_is_recorded(const struct probe *probe, const void *session)
{
	probe_visit_recordings(probe, strike_if_same, &session);
	return !session;
}
