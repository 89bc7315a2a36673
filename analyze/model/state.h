/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * All that the model knows, for its own files and for the rules. These are facts that hold
 * whichever rules exist; what one rule alone needs is in that rule's `notes` (see hooks.h). A time
 * of 0 is "not seen".
 */
#pragma once

#include <infiniband/verbs.h>

#include "analyze/model/callers.h"
#include "analyze/model/cm.h"
#include "analyze/model/directory.h"
#include "analyze/model/fabric.h"
#include "analyze/model/fifo.h"
#include "analyze/model/hooks.h"
#include "analyze/model/model.h"
#include "analyze/model/pending.h"
#include "util/array.h"
#include "util/map.h"

/* Comes before a datagram in its receive. */
#define GRH_SIZE 40

/* The span of all the gaps of one kind. */
struct loss {
	int64_t begin;
	int64_t end; /* 0 if there is none */
	uint64_t count;
	bool lower_bound;
};

struct losses {
	struct loss any;
	struct loss control;
};

struct host {
	struct model_host pub;
	struct map processes; /* the latest of each namespace and PID */
	struct losses shared; /* those that may be any process's */
	struct loss total; /* but for what a ring overwrote, as it is meant to */
	bool lost_control;
	struct loss cut_short; /* LTTng did not finish its trace */
};

struct process {
	struct model_process pub;
	struct host *host;
	ARRAY(struct device *) devices;
	ARRAY(struct qp *) qps;
	ARRAY(struct incident *) failed_calls; /* one for each kind of failure */
	ARRAY(struct pending_call) pending_calls;
	uint64_t start_ticks;
	uint64_t memlock_limit; /* at its latest dump; 0 if not known */
	struct losses losses;
	/* By the gaps' causes. Only the first is also among the `losses`. */
	struct loss missing;
	struct loss unconfirmed;
	struct loss silent;
	char own_host_name[EV_STRING_SIZE];
	int64_t last_time;
	int64_t last_progress; /* it connected a QP, or a request succeeded */
	bool dumped; /* a state dump has ended, so its live objects are all known */
	bool forgot_regions; /* some deregistered ones are no longer kept */
	bool thinned; /* it comes from a digest that leaves out some of its events */
	bool injecting; /* `injection` is yet to show in an event */
	struct ev_injected injection;
	struct note *notes;
};

struct port {
	struct ev_port info; /* 0 if not known */
	ARRAY(struct ev_gid) gids;
	int64_t gids_changed; /* when one of them was last seen to differ */
	int64_t gid_event; /* the latest IBV_EVENT_GID_CHANGE */
};

struct device {
	struct model_device pub;
	struct model *model;
	struct process *process;
	uint32_t source; /* event_source's index */
	struct qp_table qps;
	struct map regions; /* live MRs and bound MWs */
	struct map windows; /* the bound MWs again, by rkey */
	struct map cqs;
	struct map shared_queues;
	struct map wqs; /* by number; owned by `shared_queues` */
	struct map ahs;
	uint32_t ahs_seen;
	const struct ah *recent_ah; /* of the datagram that is being posted */
	struct early_receives *early; /* see messages.c; usually NULL */
	struct map ports;
	struct map incidents; /* those that are kept once for each kind and object */
};

/* An MR, or an MW for the length of one bind. */
struct region {
	struct ev_mr mr; /* of a window, `mr` is the MW's number and `lkey` is not used */
	const struct device *device;
	bool window;
	int64_t registered; /* 0 if that was before the recording */
	int64_t released;
	enum ev_type register_event; /* the events of those two times */
	enum ev_type release_event;
	const struct process *releaser; /* a peer may invalidate a window */
	struct region *same_lkey; /* chains made by model_finish() */
	struct region *same_rkey;
};

struct sge {
	uint64_t request; /* its id */
	uint64_t addr;
	uint32_t length;
	uint32_t lkey;
};

/* What most queues never need. */
struct queue_extra {
	struct fifo overtaken; /* of struct model_request: later ones completed first */
	struct fifo sges; /* of the requests that have several */
};

#define MOST_UNLISTED 0xffffffU

/* The outstanding requests of a send queue, receive queue, SRQ or WQ. */
struct queue {
	struct fifo requests; /* of struct model_request */
	struct queue_extra *extra; /* never NULL, but shared and empty until queue_extra() */
	uint32_t limit; /* more than this cannot be outstanding */
	uint32_t unlisted : 24; /* further receives, which a digest only counts */
	enum ev_queue kind : 7;
	bool stale : 1; /* a digest leaves out its requests for now; see checkpoints.c */
	int64_t anchored; /* when it was last known that no unseen request is outstanding */
	int64_t counted_from; /* when it was last known that it had taken no request yet */
	uint64_t last_wr_id; /* of the latest completion */
	int64_t last_completion;
	int64_t refilled; /* the latest receive that was posted while it was empty */
};

struct shared_queue {
	struct queue queue;
	uint32_t number; /* serial */
	uint32_t pd;
	uint32_t max_wr; /* 0 if not known */
	uint32_t max_sge;
	uint64_t posted;
	uint32_t left; /* outstanding when it ended */
	bool destroyed;
	bool used; /* something points at it */
};

struct cq {
	struct ev_cq info; /* `cqe` is 0 if not known */
	struct shared_queue *xrc_srq;
	bool used; /* something points at it */
	uint32_t due; /* signalled sends that have yet to complete here */
	uint64_t completed; /* those that have */
	int64_t last_completion; /* of a send */
	int64_t armed; /* the latest ibv_req_notify_cq() */
	int64_t notified; /* the latest event that the program took for it */
	bool solicited_only; /* of that arming */
	bool rearmed; /* the program has armed it again after an event */
	struct note *notes;
};

struct ah {
	struct ev_av av;
	uint32_t number; /* from 1 on its device; unlike its address, it is never reused */
	uint32_t pd;
	uint32_t qp_num; /* `target` is the QP of this number at `av`, as of `generation` */
	uint32_t generation;
	struct qp *target;
};

/* A request that may be the one that failed. */
struct suspect {
	struct model_request request;
	enum ev_queue queue;
	struct sge *sges; /* NULL unless it has several and they were all recorded */
};

/* Something that went wrong: a failed completion, post, poll or call, or an asynchronous event. */
struct incident {
	struct event event;
	struct device *device;
	struct qp *qp; /* may be NULL, as may the next two */
	struct cq *cq;
	struct shared_queue *shared;
	uint32_t index;
	uint8_t state; /* of its QP */
	enum ev_queue queue; /* of a failed completion or a refused post */
	uint64_t repeats; /* later ones of the same kind */
	int64_t last_time;
	int64_t recovered; /* the same call or post then succeeded */
	struct note *notes;

	/* Of a failed completion. The first suspect is the likeliest. */
	ARRAY(struct suspect) suspects;
	bool sure; /* the request is among the suspects */
	uint64_t successes; /* on its QP until then */
	int64_t last_success;
	/* Where a failed datagram was going. The number is 0 if that is not known. */
	struct ev_av remote_av;
	uint32_t remote_qp_num;
	/* After model_finish(): that destination, or else its QP's peer. May be NULL. */
	struct qp *peer;
};

/* Of a `direct` QP; see samples.c. */
struct sampled_counts {
	struct ev_qp_sample latest; /* the QP's `sample` points here */
	struct {
		uint64_t sends;
		uint64_t arrivals;
		uint64_t successes;
	} base; /* what came before the recording */
	uint64_t successes;
	struct failing_request {
		struct model_request request;
		enum ev_queue queue;
		bool due; /* its completion is the next event */
		bool found;
	} failing;
};

struct qp {
	struct model_qp pub;
	struct device *device;
	struct process *process;
	struct qp *peer;
	struct cq *send_cq; /* these three may be NULL */
	struct cq *recv_cq;
	struct shared_queue *srq;
	struct queue sq;
	struct queue rq;

	uint8_t state; /* as the program set it; IBV_QPS_UNKNOWN if not known */
	uint8_t reached; /* a bit for each state */
	uint8_t signal_all; /* IBV_SEND_SIGNALED or 0 */
	bool unordered; /* its sends complete in any order */
	bool datagram;
	bool destroyed; /* or reset: it ended by a call of its own */
	bool signals; /* a signalled send was seen */
	bool skips_signals; /* an unsignalled one was */
	bool many_targets; /* of its datagrams */
	bool targeted; /* it is the peer of a QP that sends datagrams */
	bool many_sources; /* of the datagrams that come to it */
	bool inbound_unsure; /* some of `inbound` may have been dropped */
	bool failure_seen; /* any completion failed */
	bool left_waiting; /* it ended with receives or messages outstanding */
	bool unpaired;
	bool search_cut; /* a search for its peer gave up */

	uint32_t unsignalled; /* sends since the last signalled one */
	uint32_t longest_send; /* in bytes */
	uint32_t longest_success; /* of the sends that succeeded */
	uint32_t opcodes_posted; /* an opcode_bit() for each; a retraction clears its bit */
	uint32_t opcodes_succeeded; /* of the sends whose post was seen */
	uint32_t receives_left; /* outstanding in its own queue or its SRQ when it ended */
	int64_t first_post;
	int64_t first_success; /* of a send */
	int64_t last_success;
	int64_t last_receive;
	int64_t last_success_posted; /* the post of the latest send that succeeded */

	/* Messages are the sends that need a receive, numbered from 0. */
	uint64_t messages_sent;
	uint64_t messages_acked;
	uint64_t messages_received;
	uint64_t messages_addressed; /* to it, by unreliable QPs */
	struct fifo inbound; /* of struct model_message: posted by others, not yet received */
	uint64_t inbound_first; /* the number of the oldest, on a reliable connection */
	struct ev_av *target_av; /* where its first datagram went; set with `target_qp_num` */
	uint32_t target_qp_num;
	uint32_t source_qp_num; /* of the latest datagram that it received; 0 if not known */

	/* SRD: since when a destination has had no receive, and which. 0 once it takes a send. */
	int64_t rnr_since;
	struct model_destination rnr_destination;

	int64_t entered[IBV_QPS_UNKNOWN]; /* when the call began; 0 if that was not recorded */
	int64_t destroyed_by; /* when the call that ended it returned */
	struct incident *failure; /* the first failed completion that is no flush; never on SRD */
	struct incident *flush; /* the first flush, if nothing before it explains it */
	struct incident *fatal; /* asynchronous event */
	struct incident *rejection; /* of a modification */
	int64_t first_flush;
	struct note *notes;

	struct qp *same_bucket; /* in the model's `directory` */
	struct qp *next_unpaired; /* in the model's `unpaired_qps` */
};

struct model {
	struct model_observer observer;
	ARRAY(hook_function *) hooks[HOOKS];
	bool failed; /* out of memory */
	bool joins_no_peers;
	const void *latest_note; /* the blank of the last that was written */
	uint64_t requests;
	ARRAY(struct device *) sources; /* by event_source's index */
	ARRAY(struct host *) hosts;
	ARRAY(struct process *) processes;
	ARRAY(struct qp *) qps;
	ARRAY(struct incident *) incidents;
	uint64_t host_limit; /* above every host's index */
	uint32_t process_count; /* these two never fall */
	uint32_t qp_count;
	uint32_t generation; /* rises when a datagram's target may have changed */
	uint32_t search_steps; /* see peers.c */
	struct directory directory;
	struct map unpaired_qps; /* connected QPs that have no peer yet; see peers.c */
	struct fifo released; /* of struct region *, the latest few */
	ARRAY(struct region *) retained; /* older ones, with a key that a failed request used */
	struct map failed_keys;
	struct map keys; /* regions by device and key; made by model_finish() */
	struct fabric fabric;
	struct cm cm;
	struct callers callers;
};

static inline const struct qp *qp_of(const struct model_qp *qp)
{
	return (const struct qp *)qp;
}

/* Where the table has the QP of that number, or would put it. The table must have slots. */
static ALWAYS_INLINE struct qp **qp_table_slot(const struct qp_table *table, uint32_t qp_num)
{
	uint32_t at = (uint64_t)(qp_num * 0x9e3779b9U) * table->capacity >> 32;

	while (table->slots[at] && unlikely(table->slots[at]->pub.qp_num != qp_num))
		at = (at + 1) & (table->capacity - 1);
	return &table->slots[at];
}

/* Its latest QP of that number, or NULL. */
static ALWAYS_INLINE struct qp *qp_numbered(const struct device *device, uint32_t qp_num)
{
	return likely(device->qps.slots) ? *qp_table_slot(&device->qps, qp_num) : NULL;
}

static inline bool qp_reached(const struct qp *qp, enum ibv_qp_state state)
{
	return qp->reached & 1U << state;
}

static inline bool qp_has(const struct qp *qp, enum ibv_qp_attr_mask attribute)
{
	return qp->pub.attr.attr_mask & attribute;
}

static inline bool qp_is_reliable(const struct qp *qp)
{
	uint8_t type = qp->pub.info.qp_type;

	return type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND || type == IBV_QPT_XRC_RECV;
}

/*
 * EFA's reliable datagrams. Such a QP has many peers, and a request that fails does not stop it.
 * The other QPs of a driver's own type, mlx5's DC, have no Q_Key.
 */
static inline bool qp_is_srd(const struct qp *qp)
{
	return qp->pub.info.qp_type == IBV_QPT_DRIVER &&
	       (qp_has(qp, IBV_QP_QKEY) || !strcmp(qp->device->pub.provider, "efa"));
}

/* The likeliest of the receives that may have failed, or NULL. */
static inline const struct suspect *incident_receive(const struct incident *incident)
{
	array_for_each(&incident->suspects, suspect)
		if (suspect->queue != EV_QUEUE_SEND)
			return suspect;
	return NULL;
}

/* The bytes that come before a message in one of its receives. */
static inline uint32_t qp_header_size(const struct qp *qp)
{
	return qp->datagram ? GRH_SIZE : 0;
}

/* Its receive queue, or its SRQ. */
static ALWAYS_INLINE const struct queue *qp_receives(const struct qp *qp)
{
	return qp->srq ? &qp->srq->queue : &qp->rq;
}

static ALWAYS_INLINE struct model_request *request_at(const struct fifo *fifo, uint32_t index)
{
	return fifo_at(fifo, index, sizeof(struct model_request));
}

static ALWAYS_INLINE const struct fifo *queue_overtaken(const struct queue *queue)
{
	return &queue->extra->overtaken;
}

static inline const struct fifo *queue_sges(const struct queue *queue)
{
	return &queue->extra->sges;
}

static ALWAYS_INLINE uint32_t queue_depth(const struct queue *queue)
{
	return queue->requests.count + queue_overtaken(queue)->count + queue->unlisted;
}

/* Whether a digest hides, for now, how many receives it has and has used. */
static inline bool qp_receives_are_stale(const struct qp *qp)
{
	return qp->rq.stale || qp_receives(qp)->stale;
}

static ALWAYS_INLINE struct model_message *inbound_at(const struct qp *qp, uint32_t index)
{
	return fifo_at(&qp->inbound, index, sizeof(struct model_message));
}

static ALWAYS_INLINE struct model_message message_of(const struct qp *from,
						     const struct model_request *request)
{
	return (struct model_message){ .from = &from->pub,
				       .id = request->id,
				       .posted = request->posted,
				       .wr_id = request->wr_id,
				       .length = request->length,
				       .opcode = request->opcode };
}

/* All that verbs.h defines are below 32. */
static inline uint32_t opcode_bit(uint8_t opcode)
{
	return 1U << (opcode & 31);
}

static inline bool opcode_needs_receive(uint8_t opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_SEND_WITH_INV || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static inline bool opcode_is_atomic(uint8_t opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

/* Whether it takes one of the connection's read and atomic resources. */
static inline bool opcode_reads(uint8_t opcode)
{
	return opcode == IBV_WR_RDMA_READ || opcode_is_atomic(opcode);
}

/* Whether events of that kind may be missing between two times. */
static inline bool loss_overlaps(const struct loss *loss, int64_t begin, int64_t end)
{
	return loss->end && loss->begin <= end && loss->end >= begin;
}

/* Whether the queue's requests are all that is outstanding on it. */
static inline bool queue_is_anchored(const struct queue *queue, const struct process *process)
{
	return queue->anchored > process->losses.any.end;
}

/* Whether every request that the queue ever took was seen. */
static inline bool queue_is_counted(const struct queue *queue, const struct process *process)
{
	return queue->counted_from > process->losses.any.end;
}

/* Whether both ends were seen from their start, so that the nth message met the nth receive. */
static ALWAYS_INLINE bool messages_in_step(const struct qp *from, const struct qp *to)
{
	return queue_is_counted(&from->sq, from->process) && queue_is_counted(&to->rq, to->process);
}

/* How far apart the two processes' clocks may be; -1 if that is not known. */
int64_t clock_doubt(const struct process *one, const struct process *other);

/* NULL if nothing is known of it. */
const struct port *device_port(const struct device *device, uint8_t number);

/* After model_finish(): the device's regions with a key, chained by `same_lkey` or `same_rkey`. */
const struct region *regions_with_key(const struct device *device, uint32_t key, bool remote);

/* Whether it is connected, and its requests seem to go past the verbs calls. */
bool qp_is_bypassed(const struct qp *qp);

/* Made if need be; NULL when out of memory. */
struct sampled_counts *qp_sampling(struct qp *qp);

/* Copies them into `local_address` and `remote_address`. Running out of memory fails the model. */
void qp_set_addresses(struct qp *qp, const char *local, const char *remote);

/* A request that sampling has read. */
struct model_request sampled_request(const struct ev_post_send *wr, int64_t time);

/* The result of the control call that an event shows; NULL for any other event. */
const struct ev_call *event_call(const struct event *event);
