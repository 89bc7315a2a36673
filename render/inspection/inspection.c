// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/inspection/inspection.h"

int inspection_analyse(struct analysis *analysis, const struct inspection *inspection,
		       struct error *error)
{
	*analysis = (struct analysis){ .model = model_create(NULL) };
	if (!analysis->model || !model_add_inspection(analysis->model, inspection))
		return error_set(error, "out of memory");
	if (model_finish(analysis->model, error))
		return -1;
	return diagnose_inspection(analysis->model, &analysis->findings, error);
}

uint8_t qp_likely_state(const struct qp *qp)
{
	if (qp->state != IBV_QPS_UNKNOWN)
		return qp->state;
	if (qp_seen(qp)->error.status && qp_is_reliable(qp))
		return IBV_QPS_ERR;
	return MIN(qp_seen(qp)->set_state, IBV_QPS_UNKNOWN);
}

const char *limit_text(uint32_t limit)
{
	switch (limit) {
	case SEEN_NO_RIGHT:
		return "no permission to read the memory, so only what the kernel tells anyone is "
		       "shown. It takes the right to ptrace: root, CAP_SYS_PTRACE, or the same user "
		       "with kernel.yama.ptrace_scope 0";
	case SEEN_PARTIAL:
		return "some memory was not searched, so objects may be missing";
	case SEEN_NO_QUERY:
		return "the kernel was not asked or did not answer about some QPs, so their peers "
		       "and timeouts are unknown";
	case SEEN_NO_QUEUES:
		return "some queues could not be read, so what is outstanding there is unknown";
	default:
		return NULL;
	}
}
