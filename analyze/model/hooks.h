/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How a rule follows the trace while it is read, and keeps what it needs of it.
 *
 * A rule judges only when the trace has ended, and by then the model has forgotten most requests.
 * So the rule has a function called at the points listed below, and that function writes a note: a
 * struct of the rule's own, which the model keeps with a process, QP, CQ or incident, and frees
 * with it. The model never looks inside a note, and makes none that is not written.
 */
#pragma once

#include "analyze/model/objects.h"

#define SLOW_SEND_NS (8 * (int64_t)NS_PER_MS)

/* Each hook is given `model` and `qp`, and the members of struct hook_args that are named here. */
enum hook {
	/* These two see every request, with `process`. Their `qp` is NULL for an SRQ or WQ. */
	ON_POST, /* `request`, whose opcode is EV_NO_OPCODE if it is a receive */
	ON_RETIRE, /* `retired` */
	/* After ON_POST, each later SGE: `request` is a copy that has its addr, length and lkey. */
	ON_POST_SGE,

	/* These come only now and then, so prefer them: they do not slow the reading of a trace. */
	ON_QP_DESCRIBED, /* its type, CQs and capacities have become known */
	ON_QP_ABANDON, /* it or the trace ends, and its outstanding requests are about to go */
	ON_FAILED_COMPLETION, /* `incident`: the first of its kind; its request is still queued */
	ON_REFUSED_POST, /* `incident`: the first of its kind. `qp` is NULL for an SRQ or WQ */
	ON_NEW_OPCODE, /* `request`: a send whose opcode was not among `opcodes_posted` */
	ON_SEND_BEFORE_RTS, /* `request` */
	ON_SEND_OVER_QUEUE, /* `request`: more in a row are unsignalled than the queue holds */
	ON_SEND_OVER_CQ, /* `request`: more completions are due than the send CQ holds */
	ON_SEND_RETRACTED, /* `request`: its post was refused or aborted. It still counts as due */
	ON_SLOW_SEND, /* `request`, `time`: it succeeded SLOW_SEND_NS or more after its post */
	ON_WRONG_QKEY, /* `request`, `target`, `qkey`: a datagram that its target will drop */
	ON_SEND_TO_FAILED_QP, /* `request`, `target`: an unreliable message */
	ON_SEND_WITHOUT_RECEIVE, /* `request`, `target`: the same, if no receive seems left for it
				  */
	ON_MESSAGES_OVER_CQ, /* `target`: it has more messages yet to poll than its CQ holds */
	ON_LATE_RECEIVE, /* `request`, `message`, `time`: it met a send that was posted before it */

	/*
	 * ON_EVENT + TYPE, for any type not of class DATA: `event`, once the model has taken it in.
	 * `process` is NULL for a host's event, and `qp` unless the event is about one.
	 */
	ON_EVENT,
	HOOKS = ON_EVENT + EV_TYPES
};

/* The model's objects, and the incident, outlive the call. The rest is valid only during it. */
struct hook_args {
	struct model *model;
	const struct process *process;
	const struct qp *qp;
	const struct model_request *request;
	union {
		const struct event *event;
		const struct model_retired *retired;
		const struct incident *incident;
		const struct model_message *message;
		const struct qp *target;
	};
	int64_t time;
	uint32_t qkey;
};

typedef void hook_function(const struct hook_args *on);

/*
 * Before the first event; or from a hook of another kind, once a costly one turns out to be needed.
 * Adding it again does nothing. Running out of memory fails that event, or model_finish().
 */
void model_add_hook(struct model *model, enum hook hook, hook_function *function);
bool model_has_hook(const struct model *model, enum hook hook, hook_function *function);

/*
 * `blank` is a zeroed constant of the note's type, as in `static const struct stall no_stall`. Its
 * address tells this kind of note from others. note_read() gives the object's note, or else the
 * blank. note_write() makes the note if need be, and gives NULL when out of memory.
 */
#define note_read(object, blank) ((__typeof__(blank))note_find((object)->notes, blank))
#define note_write(on, object, blank) \
	note_obtain((on)->model, &(object)->notes, blank, sizeof(*(blank)))

struct note;

/* Has `release` called with a written note just before it is freed, to free what it points to. */
void note_on_free(struct model *model, void *contents, void (*release)(void *contents));

const void *note_find(const struct note *notes, const void *blank);
void *note_obtain(struct model *model, struct note *const *notes, const void *blank, size_t size);
