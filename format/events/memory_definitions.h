/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events about the life of registered memory. See definitions.h. */
#pragma once

/* clang-format off */

#define EV_MEMORY_LAYOUTS(X)

#define EV_MEMORY_EVENTS(X)

/* clang-format on */
