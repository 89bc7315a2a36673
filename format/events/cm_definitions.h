/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events of rdma_cm, and of calls that have not returned. See definitions.h. */
#pragma once

/* clang-format off */

#define EV_CM_LAYOUTS(X)

#define EV_CM_EVENTS(X)

/* clang-format on */
