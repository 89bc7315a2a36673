/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The libibverbs that we have hooked. Both are set before the first wrapper is installed. */
#pragma once

#include "abi/verbs_abi.h"

extern struct verbs_abi hook_abi;

/* Functions of libibverbs, to which the core does not link. */
extern struct hook_library {
	__typeof__(&ibv_qp_to_qp_ex) qp_to_qp_ex;
	__typeof__(&_ibv_query_gid_ex) query_gid;
	verbs_reg_dmabuf_command_fn *reg_dmabuf_command; /* may be NULL */
} hook_library;

/* Whether the user has asked for this process to be left alone. */
bool hook_refused(void);
