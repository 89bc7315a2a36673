/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What only the shm provider can see, as ibv_shm:*. See definitions.h. */
#pragma once

/* clang-format off */

/* The request will be tried again after `delay_ns`. `attempt` counts from 1. */
#define EV_LAYOUT_retry(F, G) F(X64, wr_id) F(U64, delay_ns) F(U32, qp_num) F(U32, attempt)

#define EV_SHM_LAYOUTS(X) X(retry)

#define EV_SHM_EVENTS(X) \
	X(RNR_NAK, rnr_nak, retry, SHM) \
	X(RETRY, retry, retry, SHM)

/* clang-format on */
