// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each field is read as get(structure, offset in bits, width). The offsets agree with those in
 * rdma-core's and UCX's sources, and the tests have UCX write the commands.
 */
#include "abi/mlx5/commands.h"

#include "abi/mlx5/bits.h"
#include "abi/mlx5/entries.h"
#include "util/macros.h"

#define OPCODES(X)                               \
	X(QUERY_HCA_CAP, 0x100, OTHER)           \
	X(CREATE_MKEY, 0x200, CREATE_KEY)        \
	X(CREATE_CQ, 0x400, CREATE_CQ)           \
	X(CREATE_QP, 0x500, CREATE_QP)           \
	X(RST2INIT_QP, 0x502, MODIFY_QP)         \
	X(INIT2RTR_QP, 0x503, MODIFY_QP)         \
	X(RTR2RTS_QP, 0x504, MODIFY_QP)          \
	X(RTS2RTS_QP, 0x505, MODIFY_QP)          \
	X(SQERR2RTS_QP, 0x506, MODIFY_QP)        \
	X(2ERR_QP, 0x507, MODIFY_QP)             \
	X(2RST_QP, 0x50a, MODIFY_QP)             \
	X(QUERY_QP, 0x50b, QUERY_QP)             \
	X(SQD_RTS_QP, 0x50c, MODIFY_QP)          \
	X(INIT2INIT_QP, 0x50e, MODIFY_QP)        \
	X(CREATE_DCT, 0x710, CREATE_DCT)         \
	X(CREATE_XRQ, 0x717, CREATE_SRQ)         \
	X(QUERY_NIC_VPORT_CONTEXT, 0x754, OTHER) \
	X(QUERY_ROCE_ADDRESS, 0x760, OTHER)      \
	X(QUERY_HCA_VPORT_CONTEXT, 0x762, OTHER) \
	X(ALLOC_Q_COUNTER, 0x771, OTHER)         \
	X(ALLOC_PD, 0x800, OTHER)                \
	X(ACCESS_REG, 0x805, OTHER)              \
	X(QUERY_LAG, 0x842, OTHER)               \
	X(CREATE_RMP, 0x90c, CREATE_SRQ)         \
	X(CREATE_GENERAL_OBJECT, 0xa00, OTHER)   \
	X(MODIFY_GENERAL_OBJECT, 0xa01, OTHER)   \
	X(QUERY_GENERAL_OBJECT, 0xa02, OTHER)    \
	X(ALLOW_OTHER_VHCA_ACCESS, 0xb16, OTHER)

#define CONSTANT(name, opcode, kind) OP_##name = (opcode),
enum {
	OPCODES(CONSTANT)
};

/* In a modify's mask of optional fields. */
enum {
	OPTIONAL_READ = 1 << 1,
	OPTIONAL_ATOMIC = 1 << 2,
	OPTIONAL_WRITE = 1 << 3,
	OPTIONAL_PKEY = 1 << 4,
	OPTIONAL_QKEY = 1 << 5,
	OPTIONAL_RNR_TIMER = 1 << 6,
	OPTIONAL_ACCESS = OPTIONAL_READ | OPTIONAL_ATOMIC | OPTIONAL_WRITE,
};

enum {
	RECEIVES_OWN = 0,
	RECEIVES_SHARED = 1
};

static uint64_t get(struct mlx5_bytes bytes, unsigned int offset, unsigned int width)
{
	return offset + width <= bytes.size * 8 ? mlx5_bits(bytes.data, offset, width) : 0;
}

/* The structure that is nested at that bit. */
static struct mlx5_bytes at(struct mlx5_bytes bytes, unsigned int offset)
{
	if (offset / 8 >= bytes.size)
		return (struct mlx5_bytes){};
	return (struct mlx5_bytes){ bytes.data + offset / 8, bytes.size - offset / 8 };
}

static uint16_t opcode_of(struct mlx5_bytes in)
{
	return get(in, 0, 16);
}

static struct mlx5_bytes qp_context(struct mlx5_bytes in)
{
	return at(in, 0xc0);
}

static struct mlx5_bytes primary_path(struct mlx5_bytes in)
{
	return at(qp_context(in), 0xc0);
}

struct mlx5_command mlx5_decode_command(struct mlx5_bytes in, struct mlx5_bytes out)
{
#define ROW(name, opcode, kind) { MLX5_COMMAND_##kind, #name, opcode },
	static const struct mlx5_command known[] = { OPCODES(ROW) };
	struct mlx5_command command = { .name = "", .opcode = opcode_of(in) };
	bool names_qp;

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].opcode == command.opcode)
			command = known[i];
	command.modifier = get(in, 0x30, 16);
	names_qp = command.kind == MLX5_COMMAND_MODIFY_QP || command.kind == MLX5_COMMAND_QUERY_QP;
	command.number = get(names_qp ? in : out, 0x48, 24);
	command.status = get(out, 0, 8);
	command.syndrome = get(out, 0x20, 32);
	return command;
}

bool mlx5_stops_qp(const struct mlx5_command *command)
{
	return command->opcode == OP_2ERR_QP || command->opcode == OP_2RST_QP;
}

const char *mlx5_status_text(uint8_t status)
{
	static const char *const texts[] = {
		[0x01] = "internal error",    [0x02] = "unsupported operation",
		[0x03] = "bad parameter",     [0x04] = "bad system state",
		[0x05] = "no such resource",  [0x06] = "resource busy",
		[0x08] = "limit exceeded",    [0x09] = "bad resource state",
		[0x0a] = "bad index",	      [0x0f] = "out of resources",
		[0x10] = "bad QP state",      [0x30] = "bad packet",
		[0x40] = "bad CQ size",	      [0x50] = "bad input length",
		[0x51] = "bad output length",
	};

	return status < ARRAY_SIZE(texts) && texts[status] ? texts[status] : "";
}

struct mlx5_new_key mlx5_decode_new_key(struct mlx5_bytes in, uint32_t index)
{
	const struct mlx5_bytes key = at(in, 0x80);
	bool covers_all = get(key, 0x60, 1);

	return (struct mlx5_new_key){
		.start = get(key, 0x80, 64),
		.length = covers_all ? UINT64_MAX : get(key, 0xc0, 64),
		.pdn = get(key, 0x68, 24),
		.key = index << 8 | get(key, 0x38, 8),
		.access = (get(key, 0x11, 1) ? IBV_ACCESS_REMOTE_ATOMIC : 0) |
			  (get(key, 0x12, 1) ? IBV_ACCESS_REMOTE_WRITE : 0) |
			  (get(key, 0x13, 1) ? IBV_ACCESS_REMOTE_READ : 0) |
			  (get(key, 0x14, 1) ? IBV_ACCESS_LOCAL_WRITE : 0),
		.unset = get(key, 0x1, 1),
	};
}

struct mlx5_new_cq mlx5_decode_new_cq(struct mlx5_bytes in)
{
	const struct mlx5_bytes cq = at(in, 0x80);

	return (struct mlx5_new_cq){
		.ring = { get(in, 0x2c0, 32), get(in, 0x280, 64) },
		.entries = 1U << get(cq, 0x63, 5),
		.entry_size = get(cq, 0x8, 3) ? 128 : 64,
		.collapsed = get(cq, 0xb, 1),
	};
}

struct mlx5_new_srq mlx5_decode_new_srq(struct mlx5_bytes in)
{
	bool is_xrq = opcode_of(in) == OP_CREATE_XRQ;
	const struct mlx5_bytes queue = is_xrq ? at(in, 0x80 + 0x400) : at(in, 0x100 + 0x180);
	uint32_t segments = (1U << get(queue, 0x10c, 4)) / MLX5_SEGMENT;

	return (struct mlx5_new_srq){
		.doorbell = { get(queue, 0x140, 32), get(queue, 0x80, 64) },
		.pdn = get(queue, 0x48, 24),
		.entries = 1U << get(queue, 0x11b, 5),
		/* An entry's first segment links it to the next. */
		.max_sge = segments > 1 ? segments - 1 : 1,
		.matches_tags = is_xrq && get(in, 0x80 + 0x14, 4),
	};
}

static struct mlx5_new_qp decode_new_dct(struct mlx5_bytes target)
{
	return (struct mlx5_new_qp){
		.pdn = get(target, 0xc8, 24),
		.recv_cqn = get(target, 0x48, 24),
		.srqn = get(target, 0xa8, 24),
		.qp_type = IBV_QPT_DRIVER,
		.has_srq = true,
	};
}

struct mlx5_new_qp mlx5_decode_new_qp(struct mlx5_bytes in)
{
	static const uint8_t types[UINT8_MAX + 1] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD,
						      IBV_QPT_XRC_SEND, [5] = IBV_QPT_DRIVER };
	const struct mlx5_bytes context = qp_context(in);
	unsigned int receives = get(context, 0x565, 3);
	struct mlx5_new_qp qp = {
		.send_ring = { get(in, 0x840, 32), get(in, 0x800, 64) },
		.doorbell = { get(context, 0x720, 32), get(context, 0x500, 64) },
		.pdn = get(context, 0x28, 24),
		.send_cqn = get(context, 0x3e8, 24),
		.recv_cqn = get(context, 0x4e8, 24),
		.srqn = get(context, 0x568, 24),
		.send_blocks = get(context, 0x50, 1) ? 0 : 1U << get(context, 0x51, 4),
		.qp_type = types[get(context, 0x8, 8)],
		.has_srq = receives == RECEIVES_SHARED,
		.has_doorbell = !get(context, 0x80, 2),
	};

	if (opcode_of(in) == OP_CREATE_DCT)
		return decode_new_dct(at(in, 0x80));
	if (qp.qp_type == IBV_QPT_XRC_SEND && !qp.send_blocks)
		qp.qp_type = IBV_QPT_XRC_RECV;
	/* The receive ring comes first in the QP's memory. */
	if (receives == RECEIVES_OWN) {
		qp.recv_entries = 1U << get(context, 0x49, 4);
		qp.max_recv_sge = 1U << get(context, 0x4d, 3);
		qp.send_ring.offset += (uint64_t)qp.recv_entries * qp.max_recv_sge * MLX5_SEGMENT;
	}
	return qp;
}

uint8_t mlx5_modify_port(struct mlx5_bytes in)
{
	return get(primary_path(in), 0x128, 8);
}

static struct ibv_ah_attr decode_path(struct mlx5_bytes path, bool ethernet)
{
	struct ibv_ah_attr address = {
		.dlid = ethernet ? 0 : get(path, 0x30, 16),
		.sl = ethernet ? get(path, 0x121, 3) : get(path, 0x124, 4),
		.src_path_bits = get(path, 0x29, 7),
		.is_global = ethernet || get(path, 0x28, 1),
		.port_num = get(path, 0x128, 8),
	};

	if (!address.is_global)
		return address;
	for (unsigned int i = 0; i < sizeof(address.grh.dgid.raw); i++)
		address.grh.dgid.raw[i] = get(path, 0x80 + 8 * i, 8);
	address.grh.flow_label = get(path, 0x6c, 20);
	address.grh.sgid_index = get(path, 0x48, 8);
	address.grh.hop_limit = get(path, 0x58, 8);
	address.grh.traffic_class = get(path, 0x64, 8) ?: get(path, 0x10a, 6) << 2;
	return address;
}

static unsigned int change_access(struct mlx5_bytes context, uint32_t optional, unsigned int access)
{
	static const struct {
		uint32_t option, offset, flag;
	} rights[] = {
		{ OPTIONAL_READ, 0x490, IBV_ACCESS_REMOTE_READ },
		{ OPTIONAL_WRITE, 0x491, IBV_ACCESS_REMOTE_WRITE },
		{ OPTIONAL_ATOMIC, 0x492, IBV_ACCESS_REMOTE_ATOMIC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rights); i++)
		if (optional & rights[i].option)
			access = (access & ~rights[i].flag) |
				 (get(context, rights[i].offset, 1) ? rights[i].flag : 0);
	return access;
}

/* What the step always sets. */
static int required_mask(uint16_t opcode, uint8_t qp_type)
{
	bool connected = !mlx5_has_address(qp_type);
	bool reliable = qp_type != IBV_QPT_UD && qp_type != IBV_QPT_UC;

	if (opcode == OP_RST2INIT_QP)
		return IBV_QP_PORT | IBV_QP_PKEY_INDEX | (qp_type == IBV_QPT_UD ? IBV_QP_QKEY : 0);
	if (opcode == OP_INIT2RTR_QP && !connected)
		return reliable ? IBV_QP_PATH_MTU : 0;
	if (opcode == OP_INIT2RTR_QP)
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		       (reliable ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	if (opcode == OP_RTR2RTS_QP && reliable)
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		       IBV_QP_MAX_QP_RD_ATOMIC;
	return opcode == OP_RTR2RTS_QP ? IBV_QP_SQ_PSN : 0;
}

static enum ibv_qp_state state_after(uint16_t opcode)
{
	switch (opcode) {
	case OP_2RST_QP:
		return IBV_QPS_RESET;
	case OP_RST2INIT_QP:
	case OP_INIT2INIT_QP:
		return IBV_QPS_INIT;
	case OP_INIT2RTR_QP:
		return IBV_QPS_RTR;
	case OP_2ERR_QP:
		return IBV_QPS_ERR;
	default:
		return IBV_QPS_RTS;
	}
}

int mlx5_decode_modify(struct mlx5_bytes in, uint8_t qp_type, unsigned int access, bool ethernet,
		       struct ibv_qp_attr *attr)
{
	const struct mlx5_bytes context = qp_context(in), path = primary_path(in);
	uint16_t opcode = opcode_of(in);
	uint32_t optional = opcode == OP_2RST_QP || opcode == OP_2ERR_QP ? 0 : get(in, 0x80, 32);

	if (opcode == OP_RST2INIT_QP && !mlx5_has_address(qp_type))
		optional |= OPTIONAL_ACCESS;
	*attr = (struct ibv_qp_attr){
		.qp_state = state_after(opcode),
		.path_mtu = get(context, 0x40, 3),
		.qkey = get(context, 0x540, 32),
		.rq_psn = get(context, 0x4a8, 24),
		.sq_psn = get(context, 0x3c8, 24),
		.dest_qp_num = get(context, 0xa8, 24),
		.qp_access_flags = change_access(context, optional, access),
		.ah_attr = decode_path(path, ethernet),
		.pkey_index = get(path, 0x10, 16),
		.max_rd_atomic = 1U << get(context, 0x388, 3),
		.max_dest_rd_atomic = 1U << get(context, 0x488, 3),
		.min_rnr_timer = get(context, 0x4a3, 5),
		.port_num = mlx5_modify_port(in),
		.timeout = get(path, 0x40, 5),
		.retry_cnt = get(context, 0x38d, 3),
		.rnr_retry = get(context, 0x390, 3),
	};
	return (opcode == OP_INIT2INIT_QP || opcode == OP_RTS2RTS_QP ? 0 : IBV_QP_STATE) |
	       required_mask(opcode, qp_type) |
	       (optional & OPTIONAL_ACCESS ? IBV_QP_ACCESS_FLAGS : 0) |
	       (optional & OPTIONAL_PKEY ? IBV_QP_PKEY_INDEX : 0) |
	       (optional & OPTIONAL_QKEY ? IBV_QP_QKEY : 0) |
	       (optional & OPTIONAL_RNR_TIMER ? IBV_QP_MIN_RNR_TIMER : 0);
}
