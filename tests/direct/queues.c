// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/direct/queues.h"

#include <string.h>
#include <sys/mman.h>

/* One umem holds the doorbell records, then the QP's two rings, and then the CQ's. */
#define QP_OFFSET 4096
#define RECEIVE_RING_SIZE (64 * 16)
#define CQ_OFFSET 32768
#define MEMORY_SIZE (CQ_OFFSET + CQ_ENTRIES * 128)
#define COMMAND_SIZE 0x110
#define QPC 0xc0

void queues_take(struct queues *queues)
{
	struct mlx5dv_qp qp = {};
	struct mlx5dv_cq cq = {};
	struct mlx5dv_obj obj = { .qp.out = &qp, .cq.out = &cq };
	struct ibv_qp_init_attr_ex attr;

	rig_open(&queues->rig, NULL);
	obj.cq.in = rig_cq(&queues->rig, CQ_ENTRIES - 1, -1);
	attr = rig_qp_attr(&queues->rig, IBV_QPT_RC, obj.cq.in, SEND_BLOCKS / 4, 0);
	MUST(obj.qp.in = queues->qp = ibv_create_qp_ex(queues->rig.context, &attr));
	MUST(!mlx5dv_init_obj(&obj, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ));
	MUST(qp.sq.wqe_cnt == SEND_BLOCKS && cq.cqe_cnt == CQ_ENTRIES);
	queues->qp_num = queues->qp->qp_num;
	queues->sends = qp.sq.buf;
	queues->doorbell = qp.dbrec + MLX5_SND_DBR;
	queues->completions = cq.buf;
	queues->completion_size = cq.cqe_size;
	rig_connect(&queues->rig, queues->qp, queues->qp_num);
}

static void set(uint8_t *command, unsigned int first, unsigned int width, uint64_t value)
{
	for (unsigned int bit = first + width; bit-- > first; value >>= 1)
		command[bit / 8] |= (value & 1) << (7 - bit % 8);
}

static uint8_t *begin(uint8_t *command, uint16_t opcode)
{
	set(memset(command, 0, COMMAND_SIZE), 0, 16, opcode);
	return command;
}

/* The answer is written over the command, which DevX allows. */
static struct mlx5dv_devx_obj *create(struct queues *queues, uint8_t *command, uint32_t *number)
{
	struct mlx5dv_devx_obj *object =
		mlx5dv_devx_obj_create(queues->rig.context, command, COMMAND_SIZE, command, 16);

	MUST(object);
	*number = command[9] << 16 | command[10] << 8 | command[11];
	return object;
}

static void connect_to_itself(struct queues *queues)
{
	uint8_t command[COMMAND_SIZE], answer[16];

	for (uint16_t opcode = 0x502; opcode <= 0x504; opcode++) {
		set(begin(command, opcode), 0x48, 24, queues->qp_num);
		set(command, QPC + 0x40, 3, IBV_MTU_1024);
		set(command, QPC + 0xa8, 24, queues->qp_num);
		set(command, QPC + 0xf0, 16, queues->rig.self.dlid);
		set(command, QPC + 0x100, 5, 14); /* timeout */
		set(command, QPC + 0x1e8, 8, 1); /* port */
		set(command, QPC + 0x38d, 3, 5); /* retry_cnt */
		set(command, QPC + 0x491, 1, 1); /* remote write */
		MUST(!mlx5dv_devx_obj_modify(queues->devx_qp, command, sizeof(command), answer,
					     sizeof(answer)));
	}
}

void queues_make(struct queues *queues)
{
	struct mlx5dv_pd pd = {};
	struct mlx5dv_devx_umem *umem;
	uint8_t command[COMMAND_SIZE], *memory;
	uint32_t cqn;

	rig_open(&queues->rig, NULL);
	MUST(!mlx5dv_init_obj(&(struct mlx5dv_obj){ .pd = { queues->rig.pd, &pd } },
			      MLX5DV_OBJ_PD));
	memory =
		mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(umem = mlx5dv_devx_umem_reg(queues->rig.context, memory, MEMORY_SIZE,
					 IBV_ACCESS_LOCAL_WRITE));
	queues->umem = umem;
	queues->devx_memory = memory;
	queues->doorbell = (__be32 *)(memory + 64) + MLX5_SND_DBR;
	queues->sends = memory + QP_OFFSET + RECEIVE_RING_SIZE;
	queues->completions = memory + CQ_OFFSET;
	queues->completion_size = 128;

	set(begin(command, 0x400), 0x88, 3, 1); /* the size of an entry */
	set(command, 0xa0, 32, umem->umem_id);
	set(command, 0xe3, 5, __builtin_ctz(CQ_ENTRIES));
	set(command, 0x280, 64, CQ_OFFSET);
	set(command, 0x2c0, 32, umem->umem_id);
	queues->devx_cq = create(queues, command, &cqn);

	set(begin(command, 0x500), QPC + 0x28, 24, pd.pdn);
	set(command, QPC + 0x49, 4, __builtin_ctz(RECEIVE_RING_SIZE / 16));
	set(command, QPC + 0x51, 4, __builtin_ctz(SEND_BLOCKS));
	set(command, QPC + 0x3e8, 24, cqn);
	set(command, QPC + 0x4e8, 24, cqn);
	set(command, QPC + 0x500, 64, 64); /* the doorbell record */
	set(command, QPC + 0x720, 32, umem->umem_id);
	set(command, 0x800, 64, QP_OFFSET);
	set(command, 0x840, 32, umem->umem_id);
	queues->devx_qp = create(queues, command, &queues->qp_num);
	connect_to_itself(queues);
}

void queues_unmap(struct queues *queues)
{
	MUST(!munmap(queues->devx_memory, MEMORY_SIZE));
}

void queues_destroy_qp(struct queues *queues)
{
	MUST(!(queues->qp ? ibv_destroy_qp(queues->qp) : mlx5dv_devx_obj_destroy(queues->devx_qp)));
}
