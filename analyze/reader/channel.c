// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/text.h"

static char *current_block(const struct channel *channel)
{
	return channel->memory->blocks[channel->blocks % CHANNEL_BLOCKS];
}

static void begin_block(struct channel *channel)
{
	channel->at = current_block(channel);
	channel->end = channel->at + CHANNEL_BLOCK_SIZE - sizeof(struct frame);
}

int channel_open(struct channel *channel, struct error *error)
{
	void *memory = mmap(NULL, sizeof(*channel->memory), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fds[2];

	if (memory == MAP_FAILED)
		return error_errno(error, "cannot map memory for the decoder");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds)) {
		error_errno(error, "cannot make a socket for the decoder");
		munmap(memory, sizeof(*channel->memory));
		return -1;
	}
	*channel = (struct channel){ .memory = memory, .fd = fds[0], .other_fd = fds[1] };
	return 0;
}

void channel_take_side(struct channel *channel, bool sender)
{
	close(sender ? channel->fd : channel->other_fd);
	if (sender) {
		channel->fd = channel->other_fd;
		begin_block(channel);
	}
}

void channel_close(struct channel *channel)
{
	close(channel->fd);
	munmap(channel->memory, sizeof(*channel->memory));
	channel->memory = NULL;
}

void channel_flush(struct channel *channel)
{
	uint32_t length = channel->at - current_block(channel);
	char emptied;

	if (!length)
		return;
	if (TEMP_FAILURE_RETRY(send(channel->fd, &length, sizeof(length), MSG_NOSIGNAL)) < 0 ||
	    (++channel->blocks >= CHANNEL_BLOCKS &&
	     TEMP_FAILURE_RETRY(recv(channel->fd, &emptied, 1, 0)) != 1))
		channel->broken = true;
	begin_block(channel);
}

void channel_send_text(struct channel *channel, enum frame_kind kind, uint32_t index,
		       const char *text)
{
	struct frame *frame = channel_reserve(channel);

	text_copy(frame->text, sizeof(frame->text), text);
	channel_commit(channel, kind, index, strlen(frame->text) + 1);
}

int channel_receive(struct channel *channel, bool wait)
{
	uint32_t length;
	ssize_t got;

	if (channel->at)
		TEMP_FAILURE_RETRY(send(channel->fd, "", 1, MSG_NOSIGNAL));
	channel->at = channel->end = NULL;
	/* A sender that left our bytes unread causes one ECONNRESET, ahead of its last blocks. */
	do
		got = recv(channel->fd, &length, sizeof(length), wait ? 0 : MSG_DONTWAIT);
	while (got < 0 && (errno == EINTR || errno == ECONNRESET));
	if (got != sizeof(length))
		return got < 0 && errno == EAGAIN ? 0 : -1;
	channel->at = current_block(channel);
	channel->end = channel->at + length;
	channel->blocks++;
	return 1;
}
