// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/efa.h"

static const struct efa_meaning {
	const char *text;
	const char *advice;
} meanings[] = {
	[1] = { "flushed as the QP was destroyed" },
	[2] = { "an internal error of the QP" },
	[3] = { "the operation is not supported",
		"Check with efadv_query_device() that this instance type has the operation." },
	[4] = { "the AH is not valid",
		"Keep an AH until every request that uses it has completed." },
	[5] = { "the lkey is not registered, or does not fit the address" },
	[6] = { "the message is too long",
		"Keep within the sizes that the port and device allow." },
	[7] = { "the rkey is not registered, or does not fit the address" },
	[8] = { "the peer reset the connection", "Find out whether the peer was still running." },
	[9] = { "the destination QP does not exist, or has failed",
		"Find out whether the peer was still running, and check remote_qpn." },
	[10] = { "the destination has no receive posted" },
	[EFA_RECEIVE_TOO_SHORT] = { "the destination's receive is too short" },
	[12] = { "the peer answered with an unexpected status" },
	[EFA_UNRESPONSIVE] = { "the peer is unresponsive, though it answered before" },
	[EFA_UNKNOWN_PEER] = { "the peer has no AH for this end",
			       "Have the peer create an AH for this end before any read or write." },
	[EFA_UNREACHABLE] = { "the peer is unreachable, and never answered" },
	[18] = { "the peer lacks a feature that the request needs",
		 "Create the QPs of both ends with the same features." },
};

uint32_t efa_error(const struct incident *incident)
{
	bool efa = !strcmp(incident->device->pub.provider, "efa") ||
		   (incident->qp && qp_is_srd(incident->qp));

	return efa && incident->event.type == EV_COMPLETION ?
		       incident->event.as.completion.vendor_err :
		       0;
}

static const struct efa_meaning *meaning_of(const struct incident *incident)
{
	uint32_t error = efa_error(incident);

	return &meanings[error < ARRAY_SIZE(meanings) ? error : 0];
}

const char *efa_error_text(const struct incident *incident)
{
	return meaning_of(incident)->text;
}

const char *efa_error_advice(const struct incident *incident)
{
	return meaning_of(incident)->advice;
}
