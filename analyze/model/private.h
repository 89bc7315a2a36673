/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the model's files ask of each other. Running out of memory sets the model's `failed`. */
#pragma once

#include "analyze/model/state.h"

/* Passes on the result of an allocation. */
static inline void *checked(struct model *model, void *memory)
{
	model->failed |= !memory;
	return memory;
}

/* Appends to an ARRAY of pointers, and says whether it could. */
#define model_append(model, array, pointer)                               \
	(checked(model, array_add(array)) ?                               \
		 ((array)->items[(array)->count - 1] = (pointer), true) : \
		 false)

static inline bool model_put(struct model *model, struct map *map, struct map_key key, void *value)
{
	bool done = map_put(map, key, value);

	model->failed |= !done;
	return done;
}

/* When the call that an event shows began. */
static inline int64_t call_begin(const struct event *event, const struct ev_call *call)
{
	return event->time > 0 && call->duration_ns < (uint64_t)event->time ?
		       event->time - (int64_t)call->duration_ns :
		       event->time;
}

/* hooks.c */
void hooks_call(enum hook hook, const struct hook_args *on);
void notes_clear(struct note **notes);

/* The arguments after `hook` set members of struct hook_args. */
#define CALL_HOOKS(of_model, hook, ...)                                                 \
	do {                                                                            \
		if (unlikely((of_model)->hooks[hook].count))                            \
			hooks_call(hook, &(struct hook_args){ of_model, __VA_ARGS__ }); \
	} while (0)
#define CALL_QP_HOOKS(of_qp, hook, ...) \
	CALL_HOOKS((of_qp)->device->model, hook, .qp = (of_qp), __VA_ARGS__)

/* processes.c */
struct host *host_of(struct model *model, uint32_t index, const char *name);
struct device *device_find(struct model *model, const struct event *event);
struct process *process_add(struct model *model, struct host *host, uint32_t pid_ns, uint32_t pid,
			    int64_t time);
void device_take(struct device *device, const struct event *event);
void process_end(struct process *process, int64_t time);
void process_free(struct model *model, struct process *process);

/* regions.c */
void regions_take(struct device *device, const struct event *event);
void window_invalidate(struct device *device, uint32_t rkey, const struct process *by,
		       const struct event *post);
void regions_watch(struct model *model, uint32_t key);
void regions_index(struct model *model);
void regions_forget(struct model *model);

/* resources.c */
void resources_take(struct device *device, const struct event *event);
void cqs_take_signal(struct device *device, const struct event *event);
struct cq *cq_use(struct device *device, uint32_t number);
/* The SRQ, or the WQ if `srq` is 0. */
struct shared_queue *shared_queue_of(struct device *device, uint32_t srq, uint32_t wq);
void shared_queues_abandon(struct process *process, int64_t time);
void resources_free(struct device *device);

/* qps.c */
struct qp *qp_add(struct device *device, uint32_t qp_num, int64_t time);
struct qp *qps_take(struct device *device, const struct event *event);
void qp_abandon(struct qp *qp, int64_t time);
void qp_free(struct qp *qp);

/* The QP that a post names, made if it was not known. */
static ALWAYS_INLINE struct qp *qp_posted_to(struct device *device, uint32_t qp_num, int64_t time)
{
	struct qp *qp = qp_numbered(device, qp_num);

	return likely(qp && !qp->destroyed) ? qp : qp_add(device, qp_num, time);
}

/* peers.c */
void peers_join(struct qp *qp);
/* Joins two QPs that are known to be connected, unless either has a peer. */
void peers_pair(struct qp *one, struct qp *other);
void peers_leave(struct qp *qp);
void peers_finish(struct model *model);
/* The live QP that a datagram reaches, or NULL. */
struct qp *peers_target(struct qp *from, const struct ev_av *av, uint32_t qp_num);
/* The same once the trace has ended: one that lived while `from` did. */
struct qp *peers_destination(struct qp *from, const struct ev_av *av, uint32_t qp_num);

/* posts.c */
void posts_send(struct device *device, const struct event *event);
void posts_recv(struct device *device, const struct event *event);
void posts_sge(struct device *device, const struct event *event);
struct qp *posts_retract(struct device *device, const struct event *event);

/* queues.c */
void queue_init(struct queue *queue, enum ev_queue kind);
void queue_size(struct queue *queue, uint32_t max_wr);
/* Leaves it empty. */
void queue_free(struct queue *queue);
/* Its own, to be added to; NULL when out of memory. */
struct queue_extra *queue_extra(struct model *model, struct queue *queue);
/* Ends a request that has no completion of its own. `qp` is NULL for a shared queue. */
void queue_retire(struct device *device, struct qp *qp, struct queue *queue,
		  const struct model_request *request, enum model_outcome outcome, int64_t time);
void queue_abandon(struct device *device, struct qp *qp, struct queue *queue, int64_t time);
/* Whether a completion with this wr_id could be for a request of the queue. */
bool queue_holds(const struct queue *queue, uint64_t wr_id);
/* Takes out the request that a completion is for, and deals with those before it. */
bool queue_match(struct device *device, struct qp *qp, struct queue *queue,
		 const struct event *event, struct model_request *request);

static ALWAYS_INLINE struct model_request *request_pop(struct fifo *fifo)
{
	return fifo_pop(fifo, sizeof(struct model_request));
}

static ALWAYS_INLINE void model_tell_retired(struct model *model,
					     const struct model_retired *retired)
{
	if (model->observer.retired)
		model->observer.retired(model->observer.data, retired);
	CALL_HOOKS(model, ON_RETIRE, .process = (const struct process *)retired->device->process,
		   .qp = qp_of(retired->qp), .retired = retired);
}

/* completions.c */
void completions_take(struct device *device, const struct event *event);
/* Counts a send that succeeded. */
void send_succeeded(struct qp *qp, const struct model_request *request, int64_t time);

/* samples.c */
void samples_init(struct qp *qp);
void samples_take(struct qp *qp, const struct event *event);
/* The sampled request whose failed completion is the next event, or NULL. */
struct failing_request *samples_failing(const struct qp *qp);
/* The completions that sampling has seen succeed during the recording. */
uint64_t samples_successes(const struct qp *qp);
void samples_free(struct qp *qp);

/* messages.c; see also messages.h */
/* Any request that is posted with an AH. It gets its `destination` here. */
void datagram_send(struct qp *qp, struct model_request *request, const struct ev_post_send *post);
void message_retract(struct qp *qp, const struct model_request *request);

/* incidents.c */
/* Whether the event shows an injected failure, which is no incident of its own. */
bool incident_is_injected(struct process *process, int32_t ret, uint8_t status);
/* Before the request is taken out of `queue`. `other` may hold it instead, or is NULL. */
struct incident *incident_completion(struct qp *qp, const struct event *event,
				     const struct queue *queue, const struct queue *other);
/* After it, if there was an incident. */
void incident_settle(struct incident *incident, bool sure);
void incidents_take(struct device *device, struct qp *qp, const struct event *event);
void incidents_forget(struct model *model);
