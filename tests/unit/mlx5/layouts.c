// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The entries are written with rdma-core's own structs and setters. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>

#include "abi/mlx5/commands.h"
#include "abi/mlx5/rings.h"
#include "tests/unit/unit.h"

#define QP_NUM 0x123456

static _Alignas(64) uint8_t memory[4][MLX5_BLOCK];
static struct mlx5_send_ring ring;

static void *segment(uint16_t index, unsigned int number)
{
	return (uint8_t *)memory + (index * MLX5_BLOCK + number * MLX5_SEGMENT) % sizeof(memory);
}

static void begin_request(uint8_t qp_type, uint16_t index, uint8_t opcode, uint8_t segments)
{
	ring = (struct mlx5_send_ring){ (uintptr_t)memory, 4, QP_NUM, qp_type };
	memset(memory, 0xee, sizeof(memory));
	mlx5dv_set_ctrl_seg(segment(index, 0), index, opcode, 0, QP_NUM, MLX5_WQE_CTRL_CQ_UPDATE,
			    segments, 0, 0);
}

static void a_write_wraps_around_the_ring(void **state)
{
	struct mlx5_request request;

	begin_request(IBV_QPT_RC, 0xffff, MLX5_OPCODE_RDMA_WRITE_IMM, 5);
	*(struct mlx5_wqe_raddr_seg *)segment(0xffff, 1) =
		(struct mlx5_wqe_raddr_seg){ htobe64(0xfedcba9876543210), htobe32(0x80001234) };
	for (unsigned int i = 0; i < 3; i++)
		mlx5dv_set_data_seg(segment(0xffff, 2 + i), 100 << i, 7 + i, 0x1000 + i);
	assert_true(mlx5_read_request(getpid(), &ring, 0xffff, &request));
	assert_int_equal(request.control.opcode, IBV_WR_RDMA_WRITE_WITH_IMM);
	assert_int_equal(request.control.send_flags, IBV_SEND_SIGNALED);
	assert_int_equal(request.control.blocks, 2);
	assert_true(request.control.takes_receive);
	assert_int_equal(request.remote.addr, 0xfedcba9876543210);
	assert_int_equal(request.remote.lkey, 0x80001234);
	assert_int_equal(request.first_buffer.addr, 0x1000);
	assert_int_equal(request.first_buffer.lkey, 7);
	assert_int_equal(request.buffers, 3);
	assert_int_equal(request.length, 700);
	/* The same slot a lap earlier, and the middle of the request. */
	assert_false(mlx5_read_request(getpid(), &ring, 0xfffb, &request));
	assert_false(mlx5_read_request(getpid(), &ring, 0, &request));
}

static void a_datagram_has_a_header_inline(void **state)
{
	struct mlx5_request request;

	begin_request(IBV_QPT_UD, 1, MLX5_OPCODE_SEND, 7);
	mlx5dv_set_dgram_seg(segment(1, 1), 0, 77, 0, 0, 0, 0, (uint8_t[6]){}, 0, 0, 0,
			     (uint8_t[16]){});
	((struct mlx5_wqe_av *)segment(1, 1))->dqp_dct = htobe32(MLX5_EXTENDED_UD_AV | 77);
	*(uint32_t *)segment(1, 4) = htobe32(MLX5_INLINE_SEG | 13);
	mlx5dv_set_data_seg(segment(1, 6), 1000, 9, 0x2000);
	assert_true(mlx5_read_request(getpid(), &ring, 1, &request));
	assert_int_equal(request.destination.qp_num, 77);
	assert_int_equal(request.first_buffer.lkey, 9);
	assert_int_equal(request.length, 1013);
}

/* The payload lies in a page that cannot be read. */
static void inline_payload_is_not_read(void **state)
{
	const size_t page = getpagesize();
	uint8_t *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *start = pages + page - MLX5_SEGMENT - MLX5_INLINE_HEADER_SIZE;
	struct mlx5_send_ring edge = { (uintptr_t)start, 4, QP_NUM, IBV_QPT_RC };
	struct mlx5_request request;

	begin_request(IBV_QPT_RC, 0, MLX5_OPCODE_SEND, 8);
	*(uint32_t *)segment(0, 1) = htobe32(MLX5_INLINE_SEG | 100);
	memcpy(start, memory, MLX5_SEGMENT + MLX5_INLINE_HEADER_SIZE);
	mprotect(pages + page, page, PROT_NONE);
	assert_true(mlx5_read_request(getpid(), &edge, 0, &request));
	assert_int_equal(request.length, 100);
	assert_true(request.control.send_flags & IBV_SEND_INLINE);
	munmap(pages, 2 * page);
	assert_false(mlx5_read_request(getpid(), &edge, 0, &request));
}

static void an_error_completion(void **state)
{
	const struct mlx5_err_cqe cqe = {
		.vendor_err_synd = 0x88,
		.syndrome = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
		.s_wqe_opcode_qpn = htobe32(MLX5_OPCODE_RDMA_WRITE << 24 | QP_NUM),
		.wqe_counter = htobe16(0xabcd),
		.op_own = MLX5_CQE_REQ_ERR << 4 | 1,
	};
	struct mlx5_completion completion =
		mlx5_decode_completion((const uint8_t *)(&cqe + 1) - MLX5_COMPLETION_TAIL);

	assert_int_equal(completion.kind, MLX5_COMPLETES_SEND);
	assert_int_equal(completion.status, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(completion.vendor_err, 0x88);
	assert_int_equal(completion.qp_num, QP_NUM);
	assert_int_equal(completion.index, 0xabcd);
	assert_true(completion.odd_lap);
}

static void the_producer_is_found_in_any_lap(void **state)
{
	static struct mlx5_cqe64 entries[8][2];
	const struct mlx5_completion_ring cq = { (uintptr_t)entries, 8, 128 };

	for (unsigned int i = 0; i < 8; i++)
		entries[i][1].op_own = MLX5_CQE_INVALID << 4 | 1;
	for (uint32_t written = 0; written < 40; written++) {
		uint32_t position;

		assert_true(mlx5_find_producer(getpid(), &cq, &position));
		assert_int_equal(position % 16, written % 16);
		entries[written % 8][1].sop_drop_qpn = htobe32(QP_NUM);
		entries[written % 8][1].op_own = MLX5_CQE_REQ << 4 | written / 8 % 2;
	}
}

static void a_command_may_be_cut_short(void **state)
{
	static const uint8_t in[] = { 0x05, 0x07, [9] = 0x12, 0x34, 0x56 };
	static const uint8_t out[] = { 0x10, [4] = 0xde, 0xad, 0xbe, 0xef };
	const struct mlx5_bytes input = { in, sizeof(in) };
	struct mlx5_command command =
		mlx5_decode_command(input, (struct mlx5_bytes){ out, sizeof(out) });
	struct ibv_qp_attr attr;

	assert_string_equal(command.name, "2ERR_QP");
	assert_int_equal(command.number, QP_NUM);
	assert_string_equal(mlx5_status_text(command.status), "bad QP state");
	assert_int_equal(command.syndrome, 0xdeadbeef);
	assert_int_equal(mlx5_decode_modify(input, IBV_QPT_RC, 0, true, &attr), IBV_QP_STATE);
	assert_int_equal(attr.qp_state, IBV_QPS_ERR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_wraps_around_the_ring),
		cmocka_unit_test(a_datagram_has_a_header_inline),
		cmocka_unit_test(inline_payload_is_not_read),
		cmocka_unit_test(an_error_completion),
		cmocka_unit_test(the_producer_is_found_in_any_lap),
		cmocka_unit_test(a_command_may_be_cut_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
