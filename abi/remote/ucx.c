// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/remote/ucx.h"

#define MADE_BY_DEVX 1
#define DEVX_OBJECT_WORD 5

static bool is_writable(const struct remote *remote, uint64_t address)
{
	const struct remote_mapping *mapping = remote_mapping_at(remote, address);

	return mapping && mapping->writable && !mapping->device;
}

bool ucx_decode_cq(const struct remote *remote, const uint64_t *words, struct ucx_cq *cq)
{
	uint32_t first = words[2], second = words[2] >> 32, third = words[3], entries, size_log;

	/* Older releases have the number of entries; newer ones its logarithm and a mask. */
	if (first && first < 24 && second == (1U << first) - 1 && (third == 6 || third == 7)) {
		entries = second + 1;
		size_log = third;
	} else if ((second == 6 || second == 7) && is_power_of_two(first)) {
		entries = first;
		size_log = second;
	} else {
		return false;
	}
	/* It points to the last 64 bytes of the first entry. */
	*cq = (struct ucx_cq){
		.ring = { words[0] + 64 - (1U << size_log), entries, 1U << size_log },
		.consumer = words[1],
	};
	return !(cq->ring.address % 4096) && is_writable(remote, cq->ring.address) && words[4] &&
	       is_writable(remote, words[5]);
}

/* It begins with the buffer and the doorbell record, and later has both again as a queue's. */
bool ucx_decode_qp(const struct remote *remote, const uint64_t *words, struct ucx_qp *qp)
{
	uint64_t number = words[0] >> 32, buffer = words[1], doorbell = words[2];

	if ((uint32_t)words[0] != MADE_BY_DEVX || !number || number >> 24 || !buffer ||
	    buffer % 4096)
		return false;
	for (int i = DEVX_OBJECT_WORD + 1; i + 2 < UCX_WORDS; i++) {
		uint64_t size = words[i + 2] - buffer;

		if (words[i] != doorbell + MLX5_SEND_DOORBELL || words[i + 1] != buffer ||
		    !is_power_of_two(size) || size < MLX5_BLOCK ||
		    size > (uint64_t)MLX5_BLOCK << 16)
			continue;
		*qp = (struct ucx_qp){ .ring = { buffer, size / MLX5_BLOCK, number },
				       .doorbell = doorbell,
				       .devx_object = words[DEVX_OBJECT_WORD] };
		return is_writable(remote, buffer);
	}
	return false;
}

/* An interface begins with a table of its functions. */
uint64_t ucx_interface_of_endpoint(struct remote *remote, uint64_t first_word)
{
	const struct remote_mapping *code;
	uint64_t function;

	if (!is_writable(remote, first_word) || !REMOTE_GET(remote, first_word, &function))
		return 0;
	code = remote_mapping_at(remote, function);
	return code && !code->writable && !strncmp(code->name, UCX_LIBRARY, strlen(UCX_LIBRARY)) ?
		       first_word :
		       0;
}
