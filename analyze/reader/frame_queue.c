// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/frame_queue.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/text.h"

static char *current_block(const struct frame_queue *queue)
{
	return queue->memory->blocks[queue->blocks % QUEUE_BLOCKS];
}

static bool ends_half(const struct frame_queue *queue)
{
	return queue->blocks % (QUEUE_BLOCKS / 2) == 0;
}

static void begin_block(struct frame_queue *queue)
{
	queue->at = current_block(queue);
	queue->end = queue->at + QUEUE_BLOCK_SIZE - sizeof(struct frame);
}

int frame_queue_open(struct frame_queue *queue, struct error *error)
{
	void *memory = mmap(NULL, sizeof(*queue->memory), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return error_errno(error, "cannot map memory for the decoder");
	*queue = (struct frame_queue){ .memory = memory };
	return 0;
}

void frame_queue_start_sending(struct frame_queue *queue, int fd)
{
	queue->fd = fd;
	begin_block(queue);
}

void frame_queue_close(struct frame_queue *queue)
{
	if (queue->memory)
		munmap(queue->memory, sizeof(*queue->memory));
	queue->memory = NULL;
}

void frame_queue_flush(struct frame_queue *queue)
{
	uint32_t length;
	char emptied;

	if (queue->sift)
		queue->sift(queue, current_block(queue), queue->sift_data);
	length = queue->at - current_block(queue);
	if (!length)
		return;
	if (TEMP_FAILURE_RETRY(send(queue->fd, &length, sizeof(length), MSG_NOSIGNAL)) < 0 ||
	    (++queue->blocks >= QUEUE_BLOCKS && ends_half(queue) &&
	     TEMP_FAILURE_RETRY(recv(queue->fd, &emptied, 1, 0)) != 1))
		queue->broken = true;
	begin_block(queue);
}

void frame_queue_send_text(struct frame_queue *queue, enum frame_kind kind, uint32_t index,
			   const char *text)
{
	struct frame *frame = frame_queue_reserve(queue);

	text_copy(frame->text, sizeof(frame->text), text);
	frame_queue_commit(queue, kind, index, strlen(frame->text) + 1);
}

int frame_queue_receive(struct frame_queue *queue, bool wait)
{
	uint32_t length;
	ssize_t got;

	if (queue->at && ends_half(queue))
		TEMP_FAILURE_RETRY(send(queue->fd, "", 1, MSG_NOSIGNAL));
	queue->at = queue->end = NULL;
	/* A sender that left our bytes unread causes one ECONNRESET, ahead of its last blocks. */
	do
		got = recv(queue->fd, &length, sizeof(length), wait ? 0 : MSG_DONTWAIT);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));
	if (got != sizeof(length))
		return got < 0 && errno == EAGAIN ? 0 : -1;
	queue->at = current_block(queue);
	queue->end = queue->at + length;
	queue->blocks++;
	return 1;
}
