/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a wrong key or address came about: the slip that would turn a right one into it. */
#pragma once

#include "analyze/rules/key_use.h"
#include "analyze/rules/rule.h"

/* If a slip fits, these add it to the latest finding with its advice, and return true. */
bool say_key_slip(struct diagnosis *d, const struct key_use *use, const struct qp *requester);
bool say_address_slip(struct diagnosis *d, const struct key_use *use, const struct qp *requester);

/* The same for another MR of the owner, whose key would have worked. */
bool say_right_region(struct diagnosis *d, const struct key_use *use);
