// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* PDs, memory regions and windows. */
#include <sys/resource.h>

#include "tests/hook/calls/calls.h"

#define LIMIT 32768

static const char *keys_of(const struct ibv_mr *mr)
{
	return text("mr=%u lkey=%u rkey=%u", serials.mr, mr->lkey, mr->rkey);
}

static void deregister(struct ibv_mr *mr, const char *fields)
{
	MUST(!ibv_dereg_mr(mr));
	expect("dereg_mr %s", fields);
}

static void register_again(struct ibv_pd *other_pd)
{
	const int flags = IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD |
			  IBV_REREG_MR_CHANGE_ACCESS;
	struct ibv_mr *mr =
		ibv_reg_mr_iova(rig.pd, rig.buffer, 100, 0x7000, IBV_ACCESS_LOCAL_WRITE);
	char *moved = rig.buffer + 4096;
	const char *fields;

	MUST(mr);
	serials.mr++;
	fields = text("%s addr=%p length=100 iova=0x7000 pd=1 access=1", keys_of(mr), rig.buffer);
	expect("reg_mr %s registered=%d", fields, RIG_BUFFER_SIZE);

	REFUSED(CMD_REREG_MR, EACCES,
		ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 5));
	expect("rereg_mr %s access=5 flags=%d ret=%d", fields, IBV_REREG_MR_CHANGE_ACCESS, EACCES);

	MUST(!ibv_rereg_mr(mr, flags, other_pd, moved, 200, 3));
	fields = text("%s addr=%p length=200 iova=%p pd=2 access=3", keys_of(mr), moved, moved);
	expect("rereg_mr %s flags=%d", fields, flags);

	REFUSED(CMD_DEREG_MR, EBUSY, ibv_dereg_mr(mr) == EBUSY);
	expect("dereg_mr %s ret=%d", fields, EBUSY);
	deregister(mr, fields);
}

static void register_other_kinds(void)
{
	struct ibv_mr *mr =
		ibv_reg_dmabuf_mr(rig.pd, 0x100, 300, 0x9100, 0, IBV_ACCESS_LOCAL_WRITE);
	const char *fields;

	MUST(mr);
	serials.mr++;
	fields = text("%s addr=0x100 length=300 iova=0x9100 pd=1 access=1 kind=1", keys_of(mr));
	expect("reg_mr %s registered=%d", fields, RIG_BUFFER_SIZE);
	deregister(mr, fields);

	mr = ibv_alloc_null_mr(rig.pd);
	MUST(mr);
	serials.mr++;
	fields = text("%s length=%zu pd=1 access=* kind=3", keys_of(mr), mr->length);
	expect("reg_mr %s registered=%d", fields, RIG_BUFFER_SIZE);
	deregister(mr, fields);
}

static void register_device_memory(void)
{
	const int access = IBV_ACCESS_ZERO_BASED | IBV_ACCESS_LOCAL_WRITE;
	struct ibv_dm *dm =
		ibv_alloc_dm(rig.context, &(struct ibv_alloc_dm_attr){ .length = 1024 });
	struct ibv_mr *mr = dm ? ibv_reg_dm_mr(rig.pd, dm, 0x40, 600, access) : NULL;
	const char *fields;

	MUST(mr);
	serials.mr++;
	fields = text("%s addr=0x40 length=600 pd=1 access=%d kind=2", keys_of(mr), access);
	expect("reg_mr %s registered=%d", fields, RIG_BUFFER_SIZE);
	deregister(mr, fields);
	MUST(!ibv_free_dm(dm));
}

static void import(void)
{
	struct ibv_pd *pd = ibv_import_pd(rig.context, rig.pd->handle);
	struct ibv_mr *mr = pd ? ibv_import_mr(pd, rig.mr->handle) : NULL;
	const char *fields;

	MUST(mr);
	serials.mr++;
	expect("alloc_pd pd=%u context=1", ++serials.pd);
	fields = text("%s length=%d pd=%u kind=4", keys_of(mr), MOCK_IMPORTED_LENGTH, serials.pd);
	expect("reg_mr %s registered=%d", fields, RIG_BUFFER_SIZE);
	ibv_unimport_mr(mr);
	expect("dereg_mr %s", fields);
	ibv_unimport_pd(pd);
	expect("dealloc_pd pd=%u context=1", serials.pd);
}

/* What is made in a parent domain belongs to the PD that it extends. */
static void use_parent_domain(void)
{
	struct ibv_pd *parent = ibv_alloc_parent_domain(
		rig.context, &(struct ibv_parent_domain_init_attr){ .pd = rig.pd });
	struct ibv_mr *mr = parent ? ibv_reg_mr(parent, rig.buffer, 800, 0) : NULL;
	const char *fields;

	MUST(mr);
	serials.mr++;
	expect("alloc_pd pd=1 context=1");
	fields = text("%s addr=%p length=800 iova=%p pd=1", keys_of(mr), rig.buffer, rig.buffer);
	expect("reg_mr %s registered=%d", fields, RIG_BUFFER_SIZE);
	deregister(mr, fields);
	MUST(!ibv_dealloc_pd(parent));
	expect("dealloc_pd pd=1 context=1");
}

static void exceed_the_limit(void)
{
	struct rlimit limit;

	MUST(!getrlimit(RLIMIT_MEMLOCK, &limit));
	limit.rlim_cur = LIMIT;
	MUST(!setrlimit(RLIMIT_MEMLOCK, &limit));
	/* With the capabilities that the test has, and then without. */
	for (int i = 0; i < 2; i++) {
		REFUSED(CMD_REG_MR, ENOMEM,
			!ibv_reg_mr(rig.pd, rig.buffer, 400, IBV_ACCESS_LOCAL_WRITE));
		expect("reg_mr addr=%p length=400 iova=%p pd=1 access=1 registered=%d "
		       "memlock_limit=%" PRIu64 " ret=%d",
		       rig.buffer, rig.buffer, RIG_BUFFER_SIZE,
		       drop_ipc_lock() ? UINT64_MAX : LIMIT, ENOMEM);
	}
}

void call_memory(void)
{
	struct ibv_pd *pd;

	REFUSED(CMD_ALLOC_PD, ENOSPC, !ibv_alloc_pd(rig.context));
	expect("alloc_pd context=1 ret=%d", ENOSPC);
	pd = ibv_alloc_pd(rig.context);
	MUST(pd);
	expect("alloc_pd pd=%u context=1", ++serials.pd);

	register_again(pd);
	register_other_kinds();
	register_device_memory();
	import();
	use_parent_domain();
	exceed_the_limit();
	REFUSED(CMD_ALLOC_MW, EINVAL, !ibv_alloc_mw(pd, IBV_MW_TYPE_2));
	expect("alloc_mw pd=2 mw_type=2 ret=%d", EINVAL);

	REFUSED(CMD_DEALLOC_PD, EBUSY, ibv_dealloc_pd(pd) == EBUSY);
	expect("dealloc_pd pd=2 context=1 ret=%d", EBUSY);
	MUST(!ibv_dealloc_pd(pd));
	expect("dealloc_pd pd=2 context=1");
}

struct known make_mw(enum ibv_mw_type type)
{
	struct ibv_mw *mw = ibv_alloc_mw(rig.pd, type);
	struct known known = { mw, ++serials.mw };

	MUST(mw);
	known.fields = text("mw=%u pd=1 rkey=%u mw_type=%d", known.serial, mw->rkey, type);
	expect("alloc_mw %s", known.fields);
	return known;
}

void destroy_mw(struct known mw)
{
	expect("dealloc_mw %s rkey=%u", mw.fields, ((struct ibv_mw *)mw.object)->rkey);
	MUST(!ibv_dealloc_mw(mw.object));
}

struct ibv_mw_bind_info window_range(void)
{
	return (struct ibv_mw_bind_info){ rig.mr, (uintptr_t)rig.buffer + 64, 500,
					  IBV_ACCESS_REMOTE_READ };
}

void expect_bind(struct known mw, const struct ibv_qp *qp, uint64_t wr_id, uint32_t rkey,
		 bool built)
{
	const char *common = text("wr_id=%" PRIu64 " qp_num=%u rkey=%u", wr_id, qp->qp_num, rkey);
	const char *events[] = {
		text("post_send %s opcode=IBV_WR_BIND_MW", common),
		text("bind_mw %s addr=%p length=500 mw=%u mr=1 access=%d", common, rig.buffer + 64,
		     mw.serial, IBV_ACCESS_REMOTE_READ),
	};

	expect("%s\n%s", events[built], events[!built]);
}
