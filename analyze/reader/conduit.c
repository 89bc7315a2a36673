// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/conduit.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/text.h"

static char *current_block(const struct conduit *conduit)
{
	return conduit->memory->blocks[conduit->blocks % CONDUIT_BLOCKS];
}

static void begin_block(struct conduit *conduit)
{
	conduit->at = current_block(conduit);
	conduit->end = conduit->at + CONDUIT_BLOCK_SIZE - sizeof(struct frame);
}

int conduit_open(struct conduit *conduit, struct error *error)
{
	void *memory = mmap(NULL, sizeof(*conduit->memory), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fds[2];

	if (memory == MAP_FAILED)
		return error_errno(error, "cannot map memory for the decoder");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds)) {
		error_errno(error, "cannot make a socket for the decoder");
		munmap(memory, sizeof(*conduit->memory));
		return -1;
	}
	*conduit = (struct conduit){ .memory = memory, .fd = fds[0], .other_fd = fds[1] };
	return 0;
}

void conduit_take_side(struct conduit *conduit, bool sender)
{
	close(sender ? conduit->fd : conduit->other_fd);
	if (sender) {
		conduit->fd = conduit->other_fd;
		begin_block(conduit);
	}
}

void conduit_close(struct conduit *conduit)
{
	close(conduit->fd);
	munmap(conduit->memory, sizeof(*conduit->memory));
	conduit->memory = NULL;
}

void conduit_flush(struct conduit *conduit)
{
	uint32_t length = conduit->at - current_block(conduit);
	char emptied;

	if (!length)
		return;
	if (TEMP_FAILURE_RETRY(send(conduit->fd, &length, sizeof(length), MSG_NOSIGNAL)) < 0 ||
	    (++conduit->blocks >= CONDUIT_BLOCKS &&
	     TEMP_FAILURE_RETRY(recv(conduit->fd, &emptied, 1, 0)) != 1))
		conduit->broken = true;
	begin_block(conduit);
}

void conduit_send_text(struct conduit *conduit, enum frame_kind kind, uint32_t index,
		       const char *text)
{
	struct frame *frame = conduit_reserve(conduit);

	text_copy(frame->text, sizeof(frame->text), text);
	conduit_commit(conduit, kind, index, strlen(frame->text) + 1);
}

int conduit_receive(struct conduit *conduit, bool wait)
{
	uint32_t length;
	ssize_t got;

	if (conduit->at)
		TEMP_FAILURE_RETRY(send(conduit->fd, "", 1, MSG_NOSIGNAL));
	conduit->at = conduit->end = NULL;
	/* A sender that left our bytes unread causes one ECONNRESET, ahead of its last blocks. */
	do
		got = recv(conduit->fd, &length, sizeof(length), wait ? 0 : MSG_DONTWAIT);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));
	if (got != sizeof(length))
		return got < 0 && errno == EAGAIN ? 0 : -1;
	conduit->at = current_block(conduit);
	conduit->end = conduit->at + length;
	conduit->blocks++;
	return 1;
}
