/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A ConnectX-5 that works by itself, for programs that know nothing of the mock. It is off unless
 * MOCK_ADAPTER names a folder, and all processes that name the same folder share one adapter.
 *
 * What a real adapter keeps in its own memory (the contexts of QPs, CQs, SRQs and keys) is here a
 * table in a file that every process maps, under one lock. Each process has a thread that watches
 * the doorbell records of its QPs and carries out their requests from end to end. It reaches all
 * memory, its own process's too, by process_vm_readv() and process_vm_writev(). So a queue that has
 * been unmapped or a peer that has died gives an error, and not a crash.
 *
 * The layouts come from mlx5dv.h, the kernel's headers and the programs that use them. They share
 * nothing with the tracer's decoder, which they are there to check.
 */
#pragma once

#include <infiniband/mlx5dv.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/types.h>

#include "tests/mock/kernel.h"

#define NUMBER_MASK 0xffffff
#define SEGMENT_SIZE 16
#define KEY_TAG_BITS 8

/* A CQ's and a PD's number differ from its handle, so that mistaking one for the other shows. */
#define CQ_NUMBER_BASE 0x20000
#define PD_NUMBER_BASE 0x40000

enum hca_kind {
	HCA_FREE,
	HCA_OTHER,
	HCA_QP,
	HCA_CQ,
	HCA_SRQ,
	HCA_KEY,
	HCA_UMEM
};

/* A queue, by addresses in its owner's memory. */
struct hca_ring {
	uint64_t entries;
	uint64_t doorbell;
	uint32_t count; /* a power of two, or 0 if there is no queue */
	uint32_t stride;
	uint32_t next; /* the adapter's running index */
};

struct hca_counts {
	uint64_t requests; /* all that were taken from the send queue, whatever became of them */
	uint64_t blocks; /* of 64 bytes, which those filled */
	uint64_t nops;
	uint64_t failed;
	uint64_t flushed;
	uint64_t bytes;
	uint64_t receives;
};

struct hca_qp {
	struct hca_ring sends, receives;
	uint32_t send_cq, receive_cq, srq;
	uint32_t user_index;
	uint32_t peer;
	uint32_t qkey;
	uint32_t access; /* IBV_ACCESS_REMOTE_* */
	uint16_t peer_lid;
	uint8_t type; /* IBV_QPT_* */
	uint8_t state; /* IBV_QPS_* */
	uint8_t timeout, retry_count, rnr_retry, min_rnr_timer;
	bool scatters_to_cqe;
	uint64_t retrying_since; /* when the oldest request was first turned away, or 0 */
	struct hca_counts counts;
};

struct hca_cq {
	struct hca_ring ring;
	bool ignores_overrun, overrun;
	uint32_t after_solicited; /* the index after the last CQE that was solicited or an error */
	uint32_t spent_arming; /* the doorbell's word that gave the last event */
};

struct hca_srq {
	struct hca_ring ring;
	bool cyclic;
	bool has_links; /* each entry starts with a segment that is not a buffer */
	uint16_t linked; /* in a list, the entry at the ring's `next` */
};

/* A key or a umem. Through a key, `start` stands for `address`, or for that address of `parent`. */
struct hca_memory {
	uint64_t start, length, address;
	uint32_t key, parent;
	uint32_t access; /* IBV_ACCESS_* */
};

struct hca_object {
	enum hca_kind kind;
	uint32_t number;
	pid_t pid;
	uint64_t token, token_address; /* tell the owner from a later process with its PID */
	uint32_t pd;
	bool devx;
	uint32_t events; /* a bit for each IBV_EVENT_* that the owner has yet to be told of */
	int async_fd; /* or -1 */
	int channel_fd; /* for a CQ's completions, or DevX's events; or -1 */
	uint64_t cookie; /* that DevX's events carry */
	union {
		struct hca_qp qp;
		struct hca_cq cq;
		struct hca_srq srq;
		struct hca_memory memory;
	};
};

/* The lock is held in every call but these. */
const char *hca_folder(void); /* NULL if the adapter is off */
int hca_command(const struct command *command);
int hca_ioctl(struct ib_uverbs_ioctl_hdr *header); /* ENOTTY for what is not DevX */

/* table.c */
void hca_lock(void);
void hca_unlock(void);
struct hca_object *hca_create(enum hca_kind kind);
struct hca_object *hca_find(enum hca_kind kind, uint32_t number); /* or NULL */
struct hca_object *hca_find_own(uint32_t number); /* of any kind; or NULL */
void hca_destroy(struct hca_object *object);
bool hca_owner_lives(const struct hca_object *object);
bool dma_read(const struct hca_object *owner, uint64_t address, void *data, size_t size);
bool dma_write(const struct hca_object *owner, uint64_t address, const void *data, size_t size);
uint32_t dma_read_be32(const struct hca_object *owner, uint64_t address, uint32_t otherwise);

/* keys.c: copies to or from `address` under a key, if the key lets the QP do so. */
bool hca_key_allows(const struct hca_object *qp, uint32_t key, uint64_t address, size_t size,
		    uint32_t access);
bool hca_key_read(const struct hca_object *qp, uint32_t key, uint64_t address, void *data,
		  size_t size, uint32_t access);
bool hca_key_write(const struct hca_object *qp, uint32_t key, uint64_t address, const void *data,
		   size_t size, uint32_t access);

/* requester.c */
bool hca_run_sends(struct hca_object *qp); /* true if it took any */
void hca_catch_up(struct hca_object *qp); /* flushes all that a failed QP holds */
void hca_write_counts(const struct hca_object *qp);

/* A request as it reaches the responder. */
struct hca_message {
	const struct hca_object *from;
	uint8_t opcode; /* MLX5_OPCODE_* */
	bool solicited;
	__be32 immediate;
	uint32_t rkey, qkey;
	uint64_t remote_address;
	uint64_t swap_or_add, compare;
	void *data; /* what is sent, or the room for what is fetched */
	uint32_t length;
};

/* responder.c. Returns 0, or the syndrome that the requester gets unless a retry succeeds. */
uint8_t hca_respond(struct hca_object *qp, const struct hca_message *message);
void hca_flush_receives(struct hca_object *qp);
void hca_set_state(struct hca_object *qp, enum ibv_qp_state state);

/* completions.c */
void hca_start_cq(struct hca_object *cq, struct hca_ring ring, bool ignores_overrun);
/* `payload` is NULL, or goes into the CQE, where it must fit. */
void hca_complete(struct hca_object *cq, struct mlx5_cqe64 *cqe, uint8_t opcode, bool solicited,
		  const void *payload);
void hca_complete_in_error(const struct hca_object *qp, uint8_t cqe_opcode, uint8_t send_opcode,
			   uint16_t index, uint8_t syndrome);
void hca_tell_events(struct hca_object *object);
void hca_withdraw_events(const struct hca_object *object); /* of a queue that verbs made */

/* faults.c: what MOCK_FAULT asks for. */
enum hca_fault {
	FAULT_NONE,
	FAULT_BAD_RKEY,
	FAULT_DEAD_PEER,
	FAULT_STALL,
	FAULT_REFUSE
};
void hca_read_fault(void);
bool hca_fault_is_due(enum hca_fault fault, const struct hca_object *qp);
bool hca_refuses(uint16_t opcode);

/* firmware.c. `*object` is what the command is about, or is set to what it makes. */
int hca_firmware(const void *in, size_t in_size, void *out, size_t out_size,
		 struct hca_object **object);

static inline uint64_t hca_entry(const struct hca_ring *ring, uint32_t index)
{
	return ring->entries + (uint64_t)(index & (ring->count - 1)) * ring->stride;
}

/* Whether the doorbell record, which counts in 16 bits, is ahead of the adapter. */
static inline bool hca_has_work(const struct hca_object *owner, const struct hca_ring *ring)
{
	return ring->count &&
	       (uint16_t)(dma_read_be32(owner, ring->doorbell, ring->next) - ring->next);
}
