// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Compiled once for each trace library, with its PROVIDER_NAME. */
#include "trace/lttng/provider.h"

const char provider_name[] = PROVIDER_NAME;

/* For a provider with nothing special. */
__attribute__((weak)) const struct provider_quirks provider_quirks;
