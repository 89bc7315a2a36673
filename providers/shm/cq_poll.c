// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Both ways to poll. A poll that finds nothing takes no lock, unless the engine's thread has it. */
#include "providers/shm/ops.h"
#include "util/clock.h"

/* Empty polls, a few microseconds in all, before the CPU is offered to a peer that shares it. */
#define POLLS_BEFORE_SHARING 1024

/*
 * The engine's thread takes work off a lane before it adds the completion, so these are read in the
 * order in which a completion passes them.
 */
static ALWAYS_INLINE bool may_have_completions(struct shm_cq *cq)
{
	if (load_relaxed(&cq->count) || engine_has_work(cq->engine, false))
		return true;
	return load_acquire(&cq->engine->thread_works) || load_relaxed(&cq->count);
}

static ALWAYS_INLINE bool worth_locking(struct shm_cq *cq)
{
	struct engine *engine = cq->engine;
	uint32_t idle;

	if (unlikely(!load_relaxed(&engine->polled)))
		store_relaxed(&engine->polled, true);
	if (may_have_completions(cq) || unlikely(load_relaxed(&cq->overrun) || engine->inherited))
		return true;
	idle = load_relaxed(&cq->idle_polls) + 1;
	store_relaxed(&cq->idle_polls, idle);
	if (likely(idle % POLLS_BEFORE_SHARING))
		return false;
	engine_share_cpu(engine);
	/*
	 * The peer may have answered and left meanwhile. A program that were told of an empty CQ
	 * now would meet the disconnection first, and give up a request that has succeeded.
	 */
	return may_have_completions(cq);
}

/*
 * Takes up to `wanted` completions, as work completions or as one whole entry. A CQ that has
 * overrun gives what it holds, and then -EOVERFLOW.
 */
static ALWAYS_INLINE int take(struct shm_cq *cq, int wanted, struct ibv_wc *wc, struct cqe *entry)
{
	int count;

	if (unlikely(!engine_lock(cq->engine)))
		return -EIO;
	if ((int)load_relaxed(&cq->count) < wanted)
		engine_progress(cq->engine, false);
	count = load_relaxed(&cq->count);
	if (count > wanted)
		count = wanted > 0 ? wanted : 0;
	for (int i = 0; i < count; i++) {
		const struct cqe *cqe = &cq->entries[cq->head++ & cq->mask];

		retire(cqe->retired, cqe->slots);
		if (entry)
			*entry = *cqe;
		else
			wc[i] = cqe->wc;
	}
	store_relaxed(&cq->count, load_relaxed(&cq->count) - count);
	store_relaxed(&cq->idle_polls, 0);
	if (unlikely(!count && load_relaxed(&cq->overrun)))
		count = -EOVERFLOW;
	engine_unlock(cq->engine);
	return count;
}

static NOINLINE int take_completions(struct shm_cq *cq, int count, struct ibv_wc *wc)
{
	return take(cq, count, wc, NULL);
}

int shm_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return worth_locking(to_cq(cq)) ? take_completions(to_cq(cq), count, wc) : 0;
}

static int take_current(struct shm_cq *cq)
{
	int count = take(cq, 1, NULL, &cq->current);

	if (count <= 0)
		return count ? -count : ENOENT;
	cq->ex.wr_id = cq->current.wc.wr_id;
	cq->ex.status = cq->current.wc.status;
	return 0;
}

static int start_poll(struct ibv_cq_ex *ex, struct ibv_poll_cq_attr *attr)
{
	struct shm_cq *cq = to_cq(ex);
	int ret;

	if (unlikely(attr && attr->comp_mask))
		return EINVAL;
	if (!worth_locking(cq))
		return ENOENT;
	pthread_mutex_lock(&cq->poll_lock);
	ret = take_current(cq);
	if (ret)
		pthread_mutex_unlock(&cq->poll_lock);
	return ret;
}

static int next_poll(struct ibv_cq_ex *ex)
{
	return worth_locking(to_cq(ex)) ? take_current(to_cq(ex)) : ENOENT;
}

static void end_poll(struct ibv_cq_ex *ex)
{
	pthread_mutex_unlock(&to_cq(ex)->poll_lock);
}

#define READER(type, field)                            \
	static type read_##field(struct ibv_cq_ex *ex) \
	{                                              \
		return to_cq(ex)->current.wc.field;    \
	}
READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, vendor_err)
READER(unsigned int, wc_flags)
READER(uint32_t, byte_len)
READER(__be32, imm_data)
READER(uint32_t, qp_num)
READER(uint32_t, src_qp)
READER(uint32_t, slid)
READER(uint8_t, sl)
READER(uint8_t, dlid_path_bits)

static uint64_t read_completion_ts(struct ibv_cq_ex *ex)
{
	return to_cq(ex)->current.time;
}

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *ex)
{
	uint64_t age = clock_now_ns() - to_cq(ex)->current.time;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec - age;
}

/* As with adapters, a reader that was not asked for is NULL. */
void cq_set_readers(struct shm_cq *cq, uint64_t wc_flags)
{
	struct ibv_cq_ex *ex = &cq->ex;

	ex->start_poll = start_poll;
	ex->next_poll = next_poll;
	ex->end_poll = end_poll;
	ex->read_opcode = read_opcode;
	ex->read_vendor_err = read_vendor_err;
	ex->read_wc_flags = read_wc_flags;
#define OFFER(flag, reader) ex->reader = wc_flags & IBV_WC_EX_WITH_##flag ? reader : NULL
	OFFER(BYTE_LEN, read_byte_len);
	OFFER(IMM, read_imm_data);
	OFFER(QP_NUM, read_qp_num);
	OFFER(SRC_QP, read_src_qp);
	OFFER(SLID, read_slid);
	OFFER(SL, read_sl);
	OFFER(DLID_PATH_BITS, read_dlid_path_bits);
	OFFER(COMPLETION_TIMESTAMP, read_completion_ts);
	OFFER(COMPLETION_TIMESTAMP_WALLCLOCK, read_completion_wallclock_ns);
#undef OFFER
}
