/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Carries frames from the decoder to the reader, through a ring of blocks in shared memory. The
 * decoder fills a block and sends its length on a socket. The reader sends back one byte for each
 * half of the ring that it has finished with, and the decoder waits for one when the ring is full.
 * Waking it more often would cost more CPU. Those system calls also order the two sides' accesses.
 */
#pragma once

#include <stdbool.h>

#include "analyze/event.h"
#include "util/error.h"

#define QUEUE_BLOCKS 8
#define QUEUE_BLOCK_SIZE (128 << 10)
/* The other side's CPU had the memory last, so each side asks for it this far ahead. */
#define QUEUE_PREFETCH 768

enum frame_kind {
	FRAME_EVENT, /* `index` is the source's */
	FRAME_GAP,
	FRAME_HOST, /* the next host, named in `text` */
	FRAME_RECORDS, /* what the host `index` of a live session records */
	FRAME_SOURCE, /* the next source; `index` is its host's */
	FRAME_NOTICE, /* `index` is its kind */
	FRAME_PROGRESS,
	FRAME_END, /* of a part of the spool, it has `file_end` */
	FRAME_FAILED, /* the pass cannot go on, for the reason in `text` */
};

/* Only the first `size` bytes are there. Pointers in a frame mean nothing to the reader. */
struct frame {
	uint16_t kind;
	uint16_t size;
	uint32_t index;
	union {
		struct event event;
		struct event_gap gap;
		struct {
			uint32_t pid;
			uint32_t pid_ns;
			char provider[EV_STRING_SIZE];
			char device[256];
		} source;
		struct {
			double fraction;
			int64_t time;
			bool covered;
		} progress;
		uint64_t file_end;
		bool records[EV_TYPES];
		char text[sizeof(struct error)];
	};
};

/* The decoder's call of libbabeltrace2 that is under way. The reader looks if the decoder dies. */
struct library_call {
	bool active;
	size_t trace;
	size_t stream; /* SIZE_MAX while the trace is being opened */
	uint64_t read; /* counts from 1 for each stream */
};

struct frame_queue_memory {
	volatile struct library_call call;
	_Alignas(64) char blocks[QUEUE_BLOCKS][QUEUE_BLOCK_SIZE];
	char prefetched[QUEUE_PREFETCH + 64];
};

struct frame_queue {
	struct frame_queue_memory *memory;
	int fd; /* this side's end of a SOCK_SEQPACKET pair, which the caller owns */
	uint64_t blocks; /* how many were sent or received */
	char *at; /* the next frame */
	char *end; /* of the room for frames to begin in, or of the frames received */
	bool broken; /* the reader has gone; what is sent is dropped */
	/* If set, it gets the frames from `first` to `at` before they are sent, and may move `at`.
	 */
	void (*sift)(struct frame_queue *queue, char *first, void *data);
	void *sift_data;
};

/* Before fork(). Returns 0 or -1. */
int frame_queue_open(struct frame_queue *queue, struct error *error);
/* After it, in the decoder. The reader only sets `fd`. */
void frame_queue_start_sending(struct frame_queue *queue, int fd);
void frame_queue_close(struct frame_queue *queue);

/* Sends the frames that are committed, and waits for room for more. */
void frame_queue_flush(struct frame_queue *queue);

static ALWAYS_INLINE void frame_queue_prefetch(const char *at)
{
	__builtin_prefetch(at + QUEUE_PREFETCH, 1);
	__builtin_prefetch(at + QUEUE_PREFETCH + 64, 1);
}

/* Room for any one frame, which stays unsent unless it is committed. */
static ALWAYS_INLINE struct frame *frame_queue_reserve(struct frame_queue *queue)
{
	if (unlikely(queue->at > queue->end))
		frame_queue_flush(queue);
	frame_queue_prefetch(queue->at);
	return (struct frame *)queue->at;
}

/* `size` counts the bytes used in the frame's union. */
static ALWAYS_INLINE void frame_queue_commit(struct frame_queue *queue, enum frame_kind kind,
					     uint32_t index, size_t size)
{
	struct frame *frame = (struct frame *)queue->at;

	size = offsetof(struct frame, text) + (size + 7) / 8 * 8;
	frame->kind = kind;
	frame->size = size;
	frame->index = index;
	queue->at += size;
}

void frame_queue_send_text(struct frame_queue *queue, enum frame_kind kind, uint32_t index,
			   const char *text);

/*
 * Gives back the previous block and takes the next, whose frames lie from `at` to `end`. Returns 1,
 * or 0 if none is ready and `wait` is false, or -1 if the sender has gone.
 */
int frame_queue_receive(struct frame_queue *queue, bool wait);
