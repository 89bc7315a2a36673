// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* MOCK_FAULT=NAME:NUMBER, as docs/testing.md describes it. It holds for the process that has it. */
#include <err.h>
#include <stdlib.h>

#include "tests/mock/hca/hca.h"
#include "util/macros.h"

static enum hca_fault chosen;
static unsigned long number;

void hca_read_fault(void)
{
	static const char *const names[] = {
		[FAULT_BAD_RKEY] = "bad-rkey:",
		[FAULT_DEAD_PEER] = "dead-peer:",
		[FAULT_STALL] = "stall:",
		[FAULT_REFUSE] = "refuse:",
	};
	const char *text = getenv("MOCK_FAULT");
	char *end;

	if (!text || !*text)
		return;
	for (size_t fault = FAULT_NONE + 1; fault < ARRAY_SIZE(names); fault++) {
		size_t length = strlen(names[fault]);

		if (strncmp(text, names[fault], length) != 0)
			continue;
		chosen = fault;
		number = strtoul(text + length, &end, 0);
		if (end > text + length && !*end)
			return;
	}
	errx(1, "MOCK_FAULT=%s is not bad-rkey:N, dead-peer:N, stall:N or refuse:OPCODE", text);
}

bool hca_fault_is_due(enum hca_fault fault, const struct hca_object *qp)
{
	return fault == chosen && qp->qp.type == IBV_QPT_RC && qp->qp.counts.requests >= number;
}

bool hca_refuses(uint16_t opcode)
{
	return chosen == FAULT_REFUSE && opcode == number;
}
