// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* rdma_core_mlx5:post_send, as rdma-core's own tracing builds have it. */
#include "trace/lttng/upstream.h"

const struct provider_quirks provider_quirks = {
	.upstream = &upstream_plain_post_send,
	.upstream_count = 1,
};
