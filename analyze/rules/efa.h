/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* EFA's vendor_err, whose values rdma-core publishes as enum efa_io_comp_status. */
#pragma once

#include "analyze/model/state.h"

#define EFA_RECEIVE_TOO_SHORT 11
#define EFA_UNRESPONSIVE 13
#define EFA_UNKNOWN_PEER 14
#define EFA_UNREACHABLE 15

/* The vendor_err of a failed completion on EFA; 0 for any other incident. */
uint32_t efa_error(const struct incident *incident);

/* What that means, as a clause; NULL if it is 0 or not a published value. */
const char *efa_error_text(const struct incident *incident);

/* NULL unless the value alone says what to do. */
const char *efa_error_advice(const struct incident *incident);
