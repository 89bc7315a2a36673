/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How findings name things. Each is returned by value, so that its `text` can be printed. */
#pragma once

#include "analyze/model/state.h"

struct phrase {
	char text[384];
};

struct phrase phrase(const char *format, ...) PRINTF(1);

struct phrase phrase_count(uint64_t count, const char *noun); /* 3 receives */
struct phrase phrase_span(int64_t ns); /* 1.2 ms, whatever the sign */
struct phrase phrase_timer(int64_t ns); /* 491.52 ms, as the specification has it */
struct phrase phrase_process(const struct process *process); /* rank 5, node2 pid 90 */
struct phrase phrase_rank(const struct process *process); /* rank 5 (node2 pid 90) */
struct phrase phrase_qp(const struct qp *qp); /* QP 18 (node2 pid 90) */
struct phrase phrase_gid(const struct ev_address *gid);
struct phrase phrase_av(const struct ev_av *av); /* LID 4, or GID fe80::1 */
struct phrase phrase_errno(int32_t ret); /* EINVAL (Invalid argument) */
struct phrase phrase_request(const struct model_request *request); /* RDMA_WRITE wr_id 0x2a */
struct phrase phrase_region(const struct region *region); /* MR 2 (4096 bytes at 0x7f00) */
struct phrase phrase_status(const struct ev_completion *e); /* remote access error */

/* RDMA_WRITE wr_id 0x2a: remote access error. `suspect` may be NULL. */
struct phrase phrase_incident(const struct incident *incident, const struct suspect *suspect);

/* The label of verbs.h without its prefix, such as "RTR". */
const char *qp_state_text(uint8_t state);
const char *opcode_text(uint8_t opcode);
