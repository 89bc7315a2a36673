/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A model that is made of an inspection, in place of a trace. It has objects, but no history. */
#pragma once

#include "analyze/model/state.h"
#include "format/inspection.h"

/* In place of all events. `inspection` must outlive the model. Returns false when out of memory. */
bool model_add_inspection(struct model *model, const struct inspection *inspection);

/* Only for the objects of such a model. */
const struct seen_process *process_seen(const struct process *process);
const struct seen_qp *qp_seen(const struct qp *qp);
