// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A trace library's side of trace/core/sink.h. The same for every provider but for its name. */
#include "trace/core/sink.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <lttng/tracepoint.h>

#include "abi/lttng_ust/tracer.h"
#include "format/events/packed.h"
#include "trace/lttng/provider.h"
#include "trace/lttng/tally.h"
#include "trace/lttng/writer_private.h"
#include "util/macros.h"

#define MAX_UPSTREAM_EVENTS 4

/* As lttng-ust writes the arguments of lttng_ust_statedump:start. */
#define STATEDUMP_SIGNATURE "struct lttng_ust_session *, session"

static const unsigned int class_wants[] = {
	[EV_CLASS_DATA] = WANT_EVENTS,
	[EV_CLASS_PACKED] = WANT_PACKED,
	[EV_CLASS_FAULT] = WANT_FAULTS,
	[EV_CLASS_CONTROL] = WANT_CONTROL,
	[EV_CLASS_STATE] = WANT_CONTROL,
	[EV_CLASS_STAGE] = WANT_STAGES,
	[EV_CLASS_SHM] = 0,
	[EV_CLASS_CM] = WANT_CONTROL,
	[EV_CLASS_HOST] = 0,
	[EV_CLASS_TALLY] = 0,
	[EV_CLASS_PROGRESS] = WANT_PROGRESS,
	[EV_CLASS_DIGEST] = 0,
};

static const struct sink_host *host;
static struct writer writer;
static struct tally_list tallies = { &writer };
static struct probe upstream[MAX_UPSTREAM_EVENTS];
static int upstream_count;
static struct recordings recordings[EV_TYPES]; /* at the last poll */
static atomic_bool paused;

/* The session that asked for a dump, or this variable's own address if several have. */
static _Atomic(const void *) dump_for;

/* Runs under lttng-ust's lock at each `lttng start`, so the dump is left to the core's thread. */
static void on_statedump(void *unused, const void *session)
{
	const void *waiting = NULL;

	if (!atomic_compare_exchange_strong(&dump_for, &waiting, session) && waiting != session)
		dump_for = &dump_for;
	host->wake();
}

static void register_upstream(void *library)
{
	struct probe_definition definitions[MAX_UPSTREAM_EVENTS];
	int count = provider_quirks.upstream_count;
	char name[64];

	/* The look-up covers the provider's dependencies: a tracing build links to lttng-ust. */
	if (!count || count > MAX_UPSTREAM_EVENTS ||
	    (library && dlsym(library, "lttng_ust_probe_register")))
		return;
	for (int i = 0; i < count; i++) {
		const struct upstream_event *event = &provider_quirks.upstream[i];

		definitions[i] = (struct probe_definition){ &upstream[i], event->name,
							    event->fields, event->field_count };
	}
	snprintf(name, sizeof(name), "rdma_core_%s", provider_name);
	if (probes_register(name, definitions, count, false))
		upstream_count = count;
}

static bool sink_start(const struct sink_host *core, void *library)
{
	const unsigned int classes = WRITER_CLASS(DATA) | WRITER_CLASS(PACKED) |
				     WRITER_CLASS(FAULT) | WRITER_CLASS(CONTROL) |
				     WRITER_CLASS(STATE) | WRITER_CLASS(STAGE) |
				     WRITER_CLASS(TALLY) | WRITER_CLASS(PROGRESS);

	if (!writer_init(&writer, provider_name, classes | provider_quirks.classes))
		return false;
	host = core;
	register_upstream(library);
	/* Should this fail, the core's slow check still finds a new recording. */
	lttng_ust_tracepoint_provider_register("lttng_ust_statedump", "start",
					       (void (*)(void))on_statedump, NULL,
					       STATEDUMP_SIGNATURE);
	if (provider_quirks.attach && library)
		provider_quirks.attach(library);
	return true;
}

/* Whether a recording other than `asker`, which may be NULL, has begun to take an event. */
static bool has_new_recording(struct recordings before, struct recordings now, const void *asker)
{
	return now.count >= before.count &&
	       now.sum - before.sum != (now.count - before.count) * (uintptr_t)asker;
}

static struct sink_poll sink_poll(void)
{
	const void *session = atomic_exchange(&dump_for, NULL);
	struct sink_poll result = { .dump = session,
				    .session = session == &dump_for ? NULL : session };

	for (enum ev_type type = 0; type < EV_TYPES; type++) {
		struct recordings now = probe_recordings(&writer.probes[type]);

		if (probe_enabled(&writer.probes[type]))
			result.wants |= class_wants[ev_infos[type].class];
		/* Enabling an event in a running session brings no request for a dump. */
		if (has_new_recording(recordings[type], now, result.session)) {
			result.dump = true;
			result.session = NULL;
		}
		recordings[type] = now;
	}
	for (int i = 0; i < upstream_count; i++)
		if (probe_enabled(&upstream[i]))
			result.wants |= WANT_UPSTREAM;
	if (!paused)
		tallies_poll(&tallies, result.dump, result.session);
	return result;
}

static void sink_emit(enum ev_type type, const char *dev, const void *event, unsigned int also,
		      const void *session)
{
	if (!probe_enabled(&writer.probes[type]) ||
	    unlikely(atomic_load_explicit(&paused, memory_order_acquire)))
		return;
	probe_fire(&(struct probe_call){
		.probe = &writer.probes[type],
		.event = event,
		.dev = dev,
		.process = writer.process,
		.session = session,
		.originals = { also & ALSO_PACKED ? &writer.probes[EV_BATCH] : NULL,
			       also & ALSO_COMPLETION ? &writer.probes[EV_COMPLETION] : NULL },
		.tallies = ev_infos[type].class == EV_CLASS_PROGRESS ? NULL : &tallies,
		.counter = ev_counter_of(ev_infos[type].class),
		.paused = &paused,
	});
}

static void sink_emit_batch(const char *dev, struct ev_batch *batch)
{
	batch->check = packed_check(batch, writer.process.pid, writer.process.pid_ns, dev);
	sink_emit(EV_BATCH, dev, batch, 0, NULL);
}

void provider_emit(enum ev_type type, const char *dev, const void *event)
{
	sink_emit(type, dev, event, 0, NULL);
}

static void sink_emit_upstream(enum ev_type type, const char *dev, const void *event,
			       const struct ev_state_qp *qp)
{
	for (int i = 0; i < upstream_count; i++) {
		if (provider_quirks.upstream[i].from == type && probe_enabled(&upstream[i])) {
			uint64_t fields[UPSTREAM_EVENT_SIZE / sizeof(uint64_t)] = {};

			provider_quirks.upstream[i].convert(fields, dev, event, qp);
			probe_fire(&(struct probe_call){ &upstream[i], fields, .paused = &paused });
		}
	}
}

static void sink_drop_record(void)
{
	tallies_count_dropped(&tallies);
}

static void sink_finish(void)
{
	if (!paused)
		tallies_exit(&tallies);
}

static void sink_pause(void)
{
	paused = true;
}

static void sink_resume(void)
{
	writer_learn_process(&writer);
	tallies_forget(&tallies);
	memset(recordings, 0, sizeof(recordings));
	dump_for = NULL;
	/* Releases the new PID to sink_emit(). */
	paused = false;
}

EXPORT const struct sink ibvtrace_sink = {
	.version = SINK_VERSION,
	.start = sink_start,
	.poll = sink_poll,
	.emit = sink_emit,
	.emit_batch = sink_emit_batch,
	.emit_upstream = sink_emit_upstream,
	.drop_record = sink_drop_record,
	.finish = sink_finish,
	.pause = sink_pause,
	.resume = sink_resume,
	.tracer = &tracer_ops,
};
