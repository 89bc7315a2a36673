// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What librdmacm asks about an ID: its addresses, its path, and the attributes for its QP. */
#include <endian.h>
#include <infiniband/sa.h>

#include "providers/shm/cm/cm.h"

#define DEFAULT_PKEY 0xffff
/* In the two bits above a path's MTU, rate and lifetime. */
#define EXACTLY (2 << 6)
#define REVERSIBLE (1 << 7)
/* struct sockaddr_ib, whose header needs librdmacm's. */
#define SOCKADDR_IB_SIZE 48
#define SOCKADDR_IB_GID 8

/* Until the peer has answered we can only suppose that its LID is ours. */
static uint16_t peer_lid(const struct cm_id *id)
{
	return id->theirs.lid ?: id->ours.lid;
}

struct ib_uverbs_ah_attr cm_peer_address(const struct cm_id *id)
{
	return (struct ib_uverbs_ah_attr){ .dlid = peer_lid(id), .port_num = SHM_PORT_NUM };
}

static void put_gid(struct __kernel_sockaddr_storage *address)
{
	union ibv_gid gid = port_gid();

	address->ss_family = AF_IB;
	memcpy((char *)address + SOCKADDR_IB_GID, &gid, sizeof(gid));
}

static void query_addresses(const struct cm_id *id, const struct cm_command *command)
{
	struct rdma_ucm_query_addr_resp response = {};

	if (id->on_device)
		response = (struct rdma_ucm_query_addr_resp){
			.node_guid = htobe64(SHM_PORT_GUID),
			.port_num = SHM_PORT_NUM,
			.pkey = htobe16(DEFAULT_PKEY),
			.ibdev_index = UINT32_MAX, /* none, so it is found by its GUID */
		};
	if (command->query.option == RDMA_USER_CM_QUERY_ADDR) {
		response.src_size = cm_address_size(&id->source);
		response.dst_size = cm_address_size(&id->destination);
		memcpy(&response.src_addr, &id->source, response.src_size);
		memcpy(&response.dst_addr, &id->destination, response.dst_size);
	} else {
		response.src_size = response.dst_size = SOCKADDR_IB_SIZE;
		if (id->on_device)
			put_gid(&response.src_addr);
		if (id->destination.any.sa_family)
			put_gid(&response.dst_addr);
	}
	cm_respond(command, &response, sizeof(response));
}

static void query_path(const struct cm_id *id, const struct cm_command *command)
{
	const struct {
		uint32_t count, reserved;
		struct ibv_path_data data;
	} response = {
		.count = id->state >= CM_HAS_ROUTE && id->state != CM_LISTENING,
		.data.flags = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL,
		.data.path = {
			.dgid = port_gid(),
			.sgid = port_gid(),
			.dlid = htobe16(peer_lid(id)),
			.slid = htobe16(id->ours.lid),
			.tclass = id->tos,
			.reversible_numpath = REVERSIBLE | 1,
			.pkey = htobe16(DEFAULT_PKEY),
			.mtu = EXACTLY | PORT_MTU,
			.rate = EXACTLY | IBV_RATE_100_GBPS,
			.packetlifetime = EXACTLY | CM_PACKET_LIFETIME,
		},
	};

	cm_respond(command, &response, sizeof(response));
}

int cm_query(const struct cm_id *id, const struct cm_command *command)
{
	if (command->query.option > RDMA_USER_CM_QUERY_GID)
		return ENOSYS;
	if (command->query.option == RDMA_USER_CM_QUERY_PATH)
		query_path(id, command);
	else
		query_addresses(id, command);
	return 0;
}

static void describe_init(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	attr->port_num = SHM_PORT_NUM;
	if (cm_is_datagram(id)) {
		attr->qp_attr_mask |= IBV_QP_QKEY;
		attr->qkey = CM_QKEY;
		return;
	}
	attr->qp_attr_mask |= IBV_QP_ACCESS_FLAGS;
	if (id->state < CM_REQ_SENT)
		return;
	attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (id->ours.responder_resources)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
}

/* In the CM's messages each end names the first PSN that it will receive. */
static void describe_rtr(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask =
		IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	attr->ah_attr = cm_peer_address(id);
	attr->path_mtu = PORT_MTU;
	attr->dest_qp_num = id->theirs.qp_num;
	attr->rq_psn = id->ours.psn;
	if (id->qp_type != IBV_QPT_RC)
		return;
	attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	attr->max_dest_rd_atomic = id->ours.responder_resources;
}

/* The request sets the retries of both ends, and each end sets the RNR retries of the other. */
static void describe_rts(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	const struct cm_end *active = id->passive ? &id->theirs : &id->ours;

	attr->qp_attr_mask = IBV_QP_STATE | IBV_QP_SQ_PSN;
	attr->sq_psn = id->theirs.psn;
	if (id->qp_type != IBV_QPT_RC)
		return;
	attr->qp_attr_mask |=
		IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT;
	attr->retry_cnt = active->retry_count;
	attr->rnr_retry = id->theirs.rnr_retry_count;
	attr->max_rd_atomic = id->ours.initiator_depth;
	attr->timeout = id->timeout_chosen ? id->timeout : active->timeout;
}

int cm_init_qp_attr(const struct cm_id *id, const struct cm_command *command)
{
	struct ib_uverbs_qp_attr attr = { .qp_state = command->init_qp_attr.qp_state };
	bool knows_peer = id->state >= CM_REQ_RECEIVED && id->state <= CM_CONNECTED;

	if (!id->on_device || attr.qp_state > IBV_QPS_ERR)
		return EINVAL;
	/* Before a connection is begun, the kernel answers for INIT whatever is asked. */
	if (cm_is_datagram(id) || id->state < CM_REQ_SENT ||
	    (attr.qp_state == IBV_QPS_INIT && id->state <= CM_CONNECTED))
		describe_init(id, &attr);
	else if (attr.qp_state == IBV_QPS_RTR && knows_peer)
		describe_rtr(id, &attr);
	else if (attr.qp_state == IBV_QPS_RTS && knows_peer)
		describe_rts(id, &attr);
	else
		return EINVAL;
	cm_respond(command, &attr, sizeof(attr));
	return 0;
}
