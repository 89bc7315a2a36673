// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each QP has a log of the SGEs that it has yet to complete, with a checksum of each. A completion
 * takes entries off the log up to its own, and each is summed again. The sums stay here.
 *
 * A check that comes too early can only miss a change, but one that comes after the program has
 * seen the completion would accuse it wrongly. So whenever the log may be out of step with the
 * queue, it is emptied.
 *
 * The bytes are read through the kernel, which returns an error for memory that has gone or is a
 * device's, where a plain read would fault.
 */
#include "trace/core/buffer_check.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "trace/core/handler_wrap.h"
#include "trace/core/lifecycle.h"
#include "trace/core/mr_watch.h"
#include "trace/core/record.h"
#include "util/clock.h"

#define LOG_SIZE 2048
/* How far back a post looks for an earlier one of the same buffer. */
#define REPOST_SEARCH 32
/* Of a longer buffer, this many pieces are read, spread evenly from its start to its end. */
#define MAX_PIECES 64
#define PIECE_SIZE 16384
#define MAX_EVENTS_PER_QP 1000

struct sent_sge {
	struct ev_buffer_changed event; /* `seen_ns` is 0 until it is seen to differ */
	uintptr_t at; /* 0 if it is not checked */
	uint64_t sum, posted, answers;
	bool completes; /* it is the last of a signalled request */
};

struct send_log {
	uint32_t head, summed, tail; /* they only rise */
	uint32_t epoch, events;
	struct sent_sge entries[LOG_SIZE];
};

static atomic_bool enabled;
static _Atomic(uint32_t) epoch; /* rises when completions may have been missed */
static struct data_handlers inner;

/* It is taken inside a provider's QP lock, which is why it is not the core's. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t holder_signals;
static int holder_errno;
static struct table logs;
static uint64_t answers; /* the receives and reads that have been polled */

static void enter(void)
{
	int saved = errno;
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);
	pthread_mutex_lock(&lock);
	holder_signals = old;
	holder_errno = saved;
}

static void leave(void)
{
	sigset_t old = holder_signals;

	errno = holder_errno;
	pthread_mutex_unlock(&lock);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

/* Returns 0 if the memory cannot be read. */
static uint64_t checksum(uintptr_t at, size_t length)
{
	static uint64_t words[PIECE_SIZE / sizeof(uint64_t)];
	size_t size = MIN(length, PIECE_SIZE),
	       pieces = MIN(howmany(length, PIECE_SIZE), MAX_PIECES);
	uint64_t sum = 0;

	for (size_t piece = 0; piece < pieces; piece++) {
		uintptr_t from = at + (piece ? (length - size) * piece / (pieces - 1) : 0);

		words[(size - 1) / sizeof(*words)] = 0;
		if (process_vm_readv(gettid(), &(struct iovec){ words, size }, 1,
				     &(struct iovec){ (void *)from, size }, 1, 0) != (ssize_t)size)
			return 0;
		for (size_t i = 0; i < howmany(size, sizeof(*words)); i++)
			sum = ((sum << 29 | sum >> 35) ^ words[i]) * 0x9e3779b97f4a7c15ULL;
	}
	return sum ?: 1;
}

static struct sent_sge *entry_at(struct send_log *log, uint32_t index)
{
	return &log->entries[index % LOG_SIZE];
}

static void empty(struct send_log *log)
{
	if (log)
		log->head = log->summed = log->tail;
}

static struct send_log *find_log(const struct ibv_context *verbs, uint32_t qp_num)
{
	struct send_log *log = table_get(&logs, registry_qp_key(verbs, qp_num));

	if (log && log->epoch != epoch) {
		log->epoch = epoch;
		empty(log);
	}
	return log;
}

static struct send_log *obtain_log(const struct ibv_qp *qp)
{
	struct send_log *log = find_log(qp->context, qp->qp_num);

	if (log)
		return log;
	log = mmap(NULL, sizeof(*log), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (log == MAP_FAILED)
		return NULL;
	log->epoch = epoch;
	if (table_put(&logs, registry_qp_key(qp->context, qp->qp_num), log))
		return log;
	munmap(log, sizeof(*log));
	return NULL;
}

static bool sends_its_buffer(unsigned int opcode, unsigned int flags)
{
	return !(flags & IBV_SEND_INLINE) &&
	       (opcode <= IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_SEND_WITH_INV);
}

/* A request with nothing to check has one entry all the same, for its completion to find. */
static void add_request(const struct ibv_qp *verbs, uint64_t wr_id, unsigned int opcode,
			unsigned int flags, const struct ibv_sge *list, size_t count)
{
	const struct tracked_qp *qp = registry_find(verbs, OBJECT_QP);
	struct send_log *log = qp ? obtain_log(verbs) : NULL;
	bool signalled = flags & IBV_SEND_SIGNALED || (qp && qp->state.qp.sq_sig_all);

	count = sends_its_buffer(opcode, flags) ? record_readable_sges(list, count) : 0;
	for (size_t i = 0; log && i < MAX(count, 1); i++) {
		const struct ibv_sge sge = count ? list[i] : (struct ibv_sge){};

		if (log->tail - log->head == LOG_SIZE && log->summed == log->head++)
			log->summed++;
		*entry_at(log, log->tail++) = (struct sent_sge){
			.event = { .wr_id = wr_id,
				   .addr = sge.addr,
				   .qp_num = verbs->qp_num,
				   .length = sge.length,
				   .opcode = opcode,
				   .signalled = signalled },
			.at = sge.length ? mr_watch_locate(verbs->context, &sge) : 0,
			.completes = signalled && i + 1 >= count,
		};
	}
}

static void compare(struct sent_sge *entry, uint64_t sum, bool reposted)
{
	if (!sum || sum == entry->sum || entry->event.seen_ns)
		return;
	entry->event.seen_ns = clock_now_ns() - entry->posted ?: 1;
	entry->event.reposted = reposted;
	entry->event.answered = answers != entry->answers;
}

/* Just before the post, since with ibv_wr_*() a buffer may be filled after it has been named. */
static void sum_new_entries(struct send_log *log)
{
	for (; log && log->summed != log->tail; log->summed++) {
		struct sent_sge *entry = entry_at(log, log->summed);
		uint32_t earlier = MIN(log->summed - log->head, REPOST_SEARCH);

		entry->posted = clock_now_ns();
		entry->answers = answers;
		entry->sum = entry->at ? checksum(entry->at, entry->event.length) : 0;
		for (; earlier && entry->sum; earlier--) {
			struct sent_sge *other = entry_at(log, log->summed - earlier);

			if (other->sum && other->at == entry->at &&
			    other->event.length == entry->event.length)
				compare(other, entry->sum, true);
		}
	}
}

static void forget_sends(const struct ibv_qp *qp)
{
	enter();
	empty(find_log(qp->context, qp->qp_num));
	leave();
}

static void finish_entry(const struct ibv_context *verbs, struct send_log *log,
			 struct sent_sge *entry, bool may_write)
{
	const struct tracked_device *device = record_device(verbs);

	if (entry->sum && !entry->event.seen_ns)
		compare(entry, checksum(entry->at, entry->event.length), false);
	if (!entry->event.seen_ns || !may_write || !(device_wants(device) & WANT_CONTROL) ||
	    log->events == MAX_EVENTS_PER_QP)
		return;
	log->events++;
	entry->event.age_ns = clock_now_ns() - entry->posted;
	device_sink(device)->emit(EV_BUFFER_CHANGED, device->name, &entry->event, 0, NULL);
}

static bool is_completed_by(const struct sent_sge *entry, uint64_t wr_id)
{
	return entry->completes && entry->event.wr_id == wr_id;
}

static void complete(const struct ibv_context *verbs, const struct ibv_wc *wc)
{
	int saved = errno;
	bool joined = lifecycle_join_tracer();
	struct send_log *log;
	uint32_t own;

	errno = saved;
	enter();
	log = !wc->status && wc->opcode & IBV_WC_RECV ? NULL : find_log(verbs, wc->qp_num);
	for (own = log ? log->head : 0; log && own != log->summed; own++)
		if (is_completed_by(entry_at(log, own), wc->wr_id))
			break;
	if (log && (wc->status || own == log->summed))
		empty(log);
	else if (log)
		while (log->head != own + 1)
			finish_entry(verbs, log, entry_at(log, log->head++), joined);
	answers += !wc->status && (wc->opcode & IBV_WC_RECV || wc->opcode == IBV_WC_RDMA_READ);
	leave();
}

static int check_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
			   post_send_fn real)
{
	int ret;

	enter();
	for (const struct ibv_send_wr *wr = list; wr; wr = wr->next)
		add_request(qp, wr->wr_id, wr->opcode, wr->send_flags, wr->sg_list, wr->num_sge);
	sum_new_entries(find_log(qp->context, qp->qp_num));
	leave();
	ret = inner.post_send(qp, list, bad, real);
	if (ret)
		forget_sends(qp);
	return ret;
}

/* builder.c has the request that these SGEs belong to. */
static void add_built_request(struct ibv_qp_ex *verbs, const struct ibv_sge *list, size_t count)
{
	const struct tracked_qp *qp = registry_find(verbs, OBJECT_QP);

	enter();
	if (qp && qp->builder.state & BUILDING)
		add_request(&verbs->qp_base, qp->builder.wr.wr_id, qp->builder.wr.opcode,
			    qp->builder.wr.send_flags, list, count);
	leave();
}

static void check_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length,
			  wr_set_sge_fn real)
{
	add_built_request(qp, &(struct ibv_sge){ addr, length, lkey }, 1);
	inner.wr_set_sge(qp, lkey, addr, length, real);
}

static void check_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list,
			       wr_set_sge_list_fn real)
{
	add_built_request(qp, list, count);
	inner.wr_set_sge_list(qp, count, list, real);
}

static int check_wr_complete(struct ibv_qp_ex *qp, wr_complete_fn real)
{
	int ret;

	enter();
	sum_new_entries(find_log(qp->qp_base.context, qp->qp_base.qp_num));
	leave();
	ret = inner.wr_complete(qp, real);
	if (ret)
		forget_sends(&qp->qp_base);
	return ret;
}

static void check_wr_abort(struct ibv_qp_ex *qp, wr_abort_fn real)
{
	forget_sends(&qp->qp_base);
	inner.wr_abort(qp, real);
}

static int check_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc, poll_cq_fn real)
{
	int count = inner.poll_cq(cq, room, wc, real);

	for (int i = 0; i < count; i++)
		complete(cq->context, &wc[i]);
	return count;
}

static int check_current(struct ibv_cq_ex *cq, int ret)
{
	if (!ret && cq->read_qp_num)
		complete(cq->context,
			 &(struct ibv_wc){ .wr_id = cq->wr_id,
					   .status = cq->status,
					   .opcode = cq->status ? 0 : cq->read_opcode(cq),
					   .qp_num = cq->read_qp_num(cq) });
	else if (!ret)
		epoch++;
	return ret;
}

static int check_start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr, start_poll_fn real)
{
	return check_current(cq, inner.start_poll(cq, attr, real));
}

static int check_next_poll(struct ibv_cq_ex *cq, next_poll_fn real)
{
	return check_current(cq, inner.next_poll(cq, real));
}

void buffer_check_wrap(struct data_handlers *handlers)
{
	if (!enabled)
		return;
	WRAP_HANDLER(handlers, inner, poll_cq, check_poll_cq);
	WRAP_HANDLER(handlers, inner, start_poll, check_start_poll);
	WRAP_HANDLER(handlers, inner, next_poll, check_next_poll);
	WRAP_HANDLER(handlers, inner, post_send, check_post_send);
	WRAP_HANDLER(handlers, inner, wr_set_sge, check_set_sge);
	WRAP_HANDLER(handlers, inner, wr_set_sge_list, check_set_sge_list);
	WRAP_HANDLER(handlers, inner, wr_complete, check_wr_complete);
	WRAP_HANDLER(handlers, inner, wr_abort, check_wr_abort);
}

void buffer_check_enable(bool wanted)
{
	if (atomic_exchange(&enabled, wanted) != wanted)
		epoch++;
}

void buffer_check_note_call(const struct tracked_context *context, enum ev_type type,
			    const void *event)
{
	const struct ev_modify_qp *modify = event;
	const struct ev_destroy_qp *destroy = event;
	const struct ev_create_qp *create = event;
	struct send_log *log;
	uintptr_t key;

	if (likely(!enabled))
		return;
	if (type == EV_MODIFY_QP && modify->attr.attr_mask & IBV_QP_STATE &&
	    modify->attr.qp_state == IBV_QPS_RESET)
		key = registry_qp_key(context->object.verbs, modify->qp_num);
	else if (type == EV_DESTROY_QP || type == EV_CREATE_QP)
		key = registry_qp_key(context->object.verbs,
				      type == EV_CREATE_QP ? create->qp.qp_num : destroy->qp_num);
	else
		return;
	enter();
	log = table_get(&logs, key);
	if (log) {
		table_remove(&logs, key);
		munmap(log, sizeof(*log));
	}
	leave();
}

void buffer_check_forked(void)
{
	enabled = false;
	logs = (struct table){};
	pthread_mutex_init(&lock, NULL);
}
