// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The program's frame, and the calls that its parts share. */
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/hook/calls/calls.h"

struct rig rig;
struct serials serials;

static const char *device, *rig_mr;
static const char *dump_lines[32];
static size_t dump_count;

static const char *device_fields(void)
{
	struct ibv_device_attr attr;

	MUST(!ibv_query_device(rig.context, &attr));
	return text("node_guid=0x0200000000000001 max_mr_size=0x10000000000 context=1 vendor_id=%u "
		    "vendor_part_id=%u device_cap_flags=%u max_qp=65536 max_qp_wr=%d max_sge=30 "
		    "max_sge_rd=29 max_cq=1001 max_cqe=4194303 max_mr=1002 max_pd=1003 "
		    "max_qp_rd_atom=16 max_qp_init_rd_atom=15 max_ah=1004 max_srq=1005 "
		    "max_srq_wr=32767 max_srq_sge=31 atomic_cap=1 ports=1 transport=%d fw_ver=%s",
		    attr.vendor_id, attr.vendor_part_id, attr.device_cap_flags, attr.max_qp_wr,
		    rig.context->device->transport_type, attr.fw_ver);
}

void open_device(void)
{
	rig_open(&rig, NULL);
	device = device_fields();
	rig_mr = text("addr=%p length=%d iova=%p mr=1 pd=1 lkey=%u rkey=%u access=0xf", rig.buffer,
		      RIG_BUFFER_SIZE, rig.buffer, rig.mr->lkey, rig.mr->rkey);
	serials.pd = serials.mr = 1;
	expect("default pid=%d dev=%s", getpid(), rig.context->device->name);
	expect("open_device %s", device);
	expect("alloc_pd pd=1 context=1");
	expect("reg_mr %s", rig_mr);
}

void close_device(void)
{
	rig_close(&rig);
	expect("dereg_mr %s", rig_mr);
	expect("dealloc_pd pd=1 context=1");
	expect("close_device context=1");
	expect("process_exit dev=");
}

void expect_in_dump(const char *event, const char *fields)
{
	MUST(dump_count < ARRAY_SIZE(dump_lines));
	dump_lines[dump_count++] = text("%s %s", event, fields);
}

static unsigned long long start_ticks(void)
{
	FILE *file = fopen("/proc/self/stat", "r");
	char word[64];

	MUST(file);
	for (int field = 1; field <= 22; field++)
		MUST(fscanf(file, "%63s", word) == 1);
	fclose(file);
	return strtoull(word, NULL, 10);
}

bool drop_ipc_lock(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	char space[32] = "";
	bool had;

	MUST(!syscall(SYS_capget, &header, sets));
	had = sets[0].effective & 1U << CAP_IPC_LOCK;
	sets[0].effective &= ~(1U << CAP_IPC_LOCK);
	MUST(!syscall(SYS_capset, &header, sets));
	MUST(readlink("/proc/self/ns/user", space, sizeof(space) - 1) > 0);
	return had && !strcmp(space, "user:[4026531837]");
}

void check_dump(void)
{
	struct rlimit limit;
	char host[72];

	drop_ipc_lock();
	MUST(!getrlimit(RLIMIT_MEMLOCK, &limit) && !gethostname(host, sizeof(host)));
	expect_in_dump("state_pd", "pd=1 context=1");
	expect_in_dump("state_mr", rig_mr);
	expect_in_dump("state_device", device);
	expect("dump state_process dev= start_ticks=%llu memlock_limit=%ju format=1 ppid=%d uid=%d "
	       "rank=3 world_size=4 comm=every-call host=%s",
	       start_ticks(), (uintmax_t)limit.rlim_cur, getppid(), getuid(), host);
	for (size_t i = 0; i < dump_count; i++)
		expect("dump %s", dump_lines[i]);
	expect("dump port max_msg_sz=0x40000000 gid_tbl_len=1 lid=1 sm_lid=9 port=1 lmc=2 "
	       "state=IBV_PORT_ACTIVE link_layer=IBV_LINK_LAYER_INFINIBAND max_mtu=IBV_MTU_4096 "
	       "active_mtu=IBV_MTU_2048 active_width=2 active_speed=32");
	expect("dump gid gid=" OWN_GID " port=1 gid_type=IBV_GID_TYPE_IB");
	expect("dump state_end dev= objects=%zu", dump_count);
	shell("lttng -q start $DUMP; wait_for snapshot_has $DUMP :state_end:; end_session $DUMP");
}

struct known make_cq(int entries, int64_t wc_flags)
{
	struct ibv_cq *cq = rig_cq(&rig, entries, wc_flags);
	struct known known = { cq, ++serials.cq };

	known.fields =
		text("cq=%u context=1 asked_cqe=%d cqe=%d extended=%d wc_flags=%" PRId64,
		     known.serial, entries, cq->cqe, wc_flags >= 0, wc_flags < 0 ? 0 : wc_flags);
	cq->cq_context = wc_flags >= 0 ? cq : NULL;
	expect("create_cq %s", known.fields);
	return known;
}

void destroy_cq(struct known cq)
{
	MUST(!ibv_destroy_cq(cq.object));
	expect("destroy_cq %s", cq.fields);
}

static const char *cap_fields(const char *prefix, const struct ibv_qp_cap *cap)
{
	return text("%smax_send_wr=%u %smax_recv_wr=%u %smax_send_sge=%u %smax_recv_sge=%u "
		    "%smax_inline_data=%u",
		    prefix, cap->max_send_wr, prefix, cap->max_recv_wr, prefix, cap->max_send_sge,
		    prefix, cap->max_recv_sge, prefix, cap->max_inline_data);
}

const char *qp_fields(const struct ibv_qp *qp, const struct ibv_qp_init_attr_ex *asked,
		      const struct ibv_qp_cap *granted, uint32_t cq)
{
	return text(
		"qp=%u qp_num=%u context=1 pd=%d send_cq=%u recv_cq=%u qp_type=%d sq_sig_all=%d "
		"send_ops_flags=%" PRIu64 " %s %s",
		qp ? serials.qp : 0, qp ? qp->qp_num : 0, !!asked->pd, cq, asked->recv_cq ? cq : 0,
		asked->qp_type, asked->sq_sig_all, asked->send_ops_flags,
		cap_fields("asked_", &asked->cap), cap_fields("", granted));
}

struct known make_qp(struct ibv_qp_init_attr_ex attr, uint32_t cq, uint32_t srq)
{
	const struct ibv_qp_init_attr_ex asked = attr;
	struct ibv_qp *qp = ibv_create_qp_ex(rig.context, &attr);
	struct known known = { qp, ++serials.qp };

	MUST(qp);
	known.fields = text("%s srq=%u xrcd=%u", qp_fields(qp, &asked, &attr.cap, cq), srq,
			    attr.xrcd ? serials.xrcd : 0);
	expect("create_qp %s", known.fields);
	return known;
}

/* What rig_step() sets, for the QP types that these tests connect. */
void connect_qp(struct known known, uint32_t peer)
{
	struct ibv_qp *qp = known.object;
	const char *event = text("modify_qp qp=%u qp_num=%u attr_mask=*", known.serial, qp->qp_num);
	bool datagram = qp->qp_type == IBV_QPT_UD || qp->qp_type == IBV_QPT_DRIVER;

	rig_connect(&rig, qp, peer);
	expect("%s old_state=IBV_QPS_RESET qp_state=IBV_QPS_INIT port_num=1 " LOCAL_PORT " %s",
	       event, datagram ? "qkey=0x1234" : "qp_access_flags=0xf");
	expect("%s old_state=IBV_QPS_INIT qp_state=IBV_QPS_RTR %s", event,
	       datagram ?
		       "" :
		       text("dlid=1 ah_port_num=1 path_mtu=IBV_MTU_1024 dest_qp_num=%u rq_psn=77 "
			    "max_dest_rd_atomic=4 min_rnr_timer=12 " LOCAL_PORT,
			    peer));
	expect("%s old_state=IBV_QPS_RTR qp_state=IBV_QPS_RTS sq_psn=77 %s", event,
	       datagram ? "" : "timeout=20 retry_cnt=7 rnr_retry=7 max_rd_atomic=4");
}

void destroy_qp(struct known known)
{
	struct ibv_qp *qp = known.object;

	expect("destroy_qp qp=%u qp_num=%u", known.serial, qp->qp_num);
	MUST(!ibv_destroy_qp(qp));
}

struct known make_ah(void)
{
	struct ibv_ah_attr attr = {
		.grh = { .dgid.raw = { 0xfe, 0x80, [15] = 7 },
			 .flow_label = 0x12345,
			 .hop_limit = 9,
			 .traffic_class = 10 },
		.dlid = 5,
		.sl = 6,
		.src_path_bits = 2,
		.static_rate = 3,
		.is_global = 1,
		.port_num = 1,
	};
	struct known known = { ibv_create_ah(rig.pd, &attr) };

	MUST(known.object);
	known.fields =
		text("ah=%p pd=1 dgid=fe80::7 flow_label=0x12345 hop_limit=9 traffic_class=10 "
		     "dlid=5 sl=6 src_path_bits=2 static_rate=3 is_global=1 ah_port_num=1",
		     known.object);
	expect("create_ah %s", known.fields);
	return known;
}

void destroy_ah(struct known ah)
{
	MUST(!ibv_destroy_ah(ah.object));
	expect("destroy_ah %s", ah.fields);
}

static const char *poll_next(struct known known, const struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_cq *cq = known.object;
	struct ibv_cq_ex *extended = cq->cq_context;
	struct ibv_wc wc;

	errno = EDOM;
	if (extended) {
		MUST(!ibv_start_poll(extended, &(struct ibv_poll_cq_attr){}));
		wc.wr_id = extended->wr_id;
		ibv_end_poll(extended);
	} else {
		MUST(ibv_poll_cq(cq, 1, &wc) == 1);
	}
	MUST(wc.wr_id == wr_id && errno == EDOM);
	return text("wr_id=%" PRIu64 " qp_num=%u cq=%u", wr_id, qp ? qp->qp_num : 0, known.serial);
}

void poll_one(struct known cq, const struct ibv_qp *qp, uint64_t wr_id, const char *fields)
{
	expect("completion %s %s", poll_next(cq, qp, wr_id), fields);
}

void poll_error(struct known cq, const struct ibv_qp *qp, uint64_t wr_id, const char *fields)
{
	const char *common = poll_next(cq, qp, wr_id);

	expect("completion %s opcode=255 %s", common, fields);
	expect("completion_error %s opcode=255 echo=1 %s", common, fields);
}

const char *sge_fields(const struct ibv_sge *list, int count)
{
	uint32_t length = 0;

	for (int i = 0; i < count; i++)
		length += list[i].length;
	return text("addr=%" PRIu64 " lkey=%u length=%u num_sge=%d", list->addr, list->lkey, length,
		    count);
}

void expect_sges(const char *owner, const struct ibv_sge *list, int count)
{
	for (int i = 0; i < count && count > 1; i++)
		expect("post_sge %s index=%d addr=%" PRIu64 " length=%u lkey=%u", owner, i,
		       list[i].addr, list[i].length, list[i].lkey);
}

int main(void)
{
	open_device();
	if (!strcmp(rig.context->device->name, "efa_0")) {
		call_efa();
	} else {
		call_memory();
		call_queues();
		call_posts();
		call_builders();
		/* The test double goes by the name of a provider that has no such calls. */
		if (!getenv("RDMAV_DRIVERS"))
			call_mlx5dv();
	}
	close_device();
	return 0;
}
