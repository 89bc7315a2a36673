// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* librdmacm is no verbs provider, but is traced as one: see trace/core/cm.c. */
#include "trace/lttng/provider.h"
#include "trace/lttng/writer.h"

const struct provider_quirks provider_quirks = {
	.classes = WRITER_CLASS(CM),
};
