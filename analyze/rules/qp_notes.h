/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Notes on a QP that several rules read. A note that one rule reads is in that rule's file. */
#pragma once

#include "analyze/model/carrier.h"

/* The signalled sends that were outstanding when the QP, or the trace, ended. */
struct unfinished {
	struct model_request oldest;
	uint32_t count;
	uint32_t overtaken; /* how many of them a later one's completion had passed */
	bool sure;
};

/* The RNR NAKs that the device reported for its sends. */
struct rnr_naks {
	uint64_t count;
	uint64_t delay;
	int64_t first;
};

/* Its end of the path, as it was queried after its first error. */
struct path_after_error {
	struct ev_local local;
	bool known;
};

void qp_notes_attach(struct model *model);
carry_function qp_notes_carry;

/* None of these is ever NULL. */
const struct unfinished *qp_unfinished(const struct qp *qp);
const struct rnr_naks *qp_rnr_naks(const struct qp *qp);
const struct path_after_error *qp_path_after_error(const struct qp *qp);

/* For a note that is just a request: keeps the hook's if it is the first, or drops it again. */
void note_first_request(const struct hook_args *on, const struct model_request *blank);
void note_retraction(const struct hook_args *on, const struct model_request *blank);
