/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the rules conclude. All text may hold other people's names, and is not yet escaped. */
#pragma once

#include "analyze/model/objects.h"

enum severity {
	SEVERITY_ERROR,
	SEVERITY_WARNING,
	SEVERITY_INFO,
};

/* What a finding follows from, as far as the trace shows. */
struct finding_cause {
	const struct model_process *process; /* whose event it is; NULL if no cause is known */
	enum ev_type event;
	int64_t time;
	const struct finding *finding; /* the one about that event, in the same list; or NULL */
	bool keyed; /* the event is about an MR or a window, with these keys; a window has no lkey
		     */
	uint32_t lkey;
	uint32_t rkey;
};

/*
 * Meant to be shown as
 *
 *	SEVERITY  RULE  HOST pid PID DEVICE QP QP_NUM, SUMMARY
 *	  each line of EVIDENCE
 *	  ADVICE
 */
struct finding {
	const char *rule;
	enum severity severity;
	bool about_memory; /* as its rule is */
	bool likely; /* some evidence is missing; the text says so too */
	bool names_place; /* the summary says whose it is, so no HOST pid PID comes before it */
	int64_t time;
	/* The wait, or the life of the failed request, which `time` is in; both 0 for an instant.
	 */
	int64_t since;
	int64_t until;
	const struct model_host *host; /* each of these four may be NULL */
	const struct model_process *process;
	const struct model_device *device;
	const struct model_qp *qp;
	/* The process at fault, which need not be the one that saw the error; NULL if not known. */
	const struct model_process *culprit;
	int32_t unseen_culprit; /* the rank at fault if it is not in the trace; else -1 */
	struct finding_cause cause;
	char *summary; /* "RDMA_WRITE wr_id 0x2a: remote access error" */
	char **evidence; /* whole sentences */
	size_t evidence_count;
	char *advice; /* never NULL */
	uint32_t similar; /* other findings that this one stands for; its evidence says so too */
};

/* The most important first. Zeroed memory is an empty list. */
struct findings {
	struct finding **items;
	size_t count;
};

/* "error", "warning" or "info". */
const char *severity_name(enum severity severity);

void findings_clear(struct findings *findings);
