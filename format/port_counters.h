/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The port counters whose meaning is known. Reading them, ranking ports and making findings all go
 * by this one table. A driver's counter that is not in it is still read, shown and recorded.
 */
#pragma once

#include <stdbool.h>

/* What a rise means, the gravest first. */
enum counter_kind {
	KIND_LINK_DOWN,
	KIND_LINK_RATE, /* a link changed its rate, which no counter counts */
	KIND_LINK_ERROR, /* the link had to retrain, or passed a limit of errors */
	KIND_CABLE_ERROR, /* a symbol or a packet was damaged on this link */
	KIND_REMOTE_ERROR, /* a packet was damaged somewhere on its way here */
	KIND_PARTITION_DROP,
	KIND_DISCARD, /* the port was congested or down, and dropped what it had to send */
	KIND_ROUTING_DROP, /* there was nowhere to deliver a packet */
	KIND_RETRANSMISSION, /* the transport noticed a lost or reordered packet */
	KIND_NO_RECEIVE, /* a message found no receive posted */
	KIND_WAIT, /* ticks in which the port had data and could not send */
	KIND_ECN_MARK, /* RoCE's congestion marks and notifications */
	KIND_MANAGEMENT_DROP, /* of MADs, which their senders repeat */
	KIND_DATA, /* traffic, in words of 4 bytes */
	KIND_PACKETS,
	KIND_OTHER, /* tells nothing of the port's health */
};

struct counter_type {
	/* perfquery's, or the file's in hw_counters/. One that ends in "Lane" takes a number. */
	const char *name;
	enum counter_kind kind;
	const char *file; /* in sysfs' counters/, or NULL */
	int bits; /* of that file */
	bool is_load; /* a total of traffic or of waiting, which is recorded in every sample */
	const char *extended_file; /* of 64 bits, in the counters_ext/ of some vendors' kernels */
};

/* Those with a file come first, in perfquery's order. The last has no name. */
extern const struct counter_type counter_types[];

/* For an unknown name it gives that last row, of KIND_OTHER. */
const struct counter_type *counter_type(const char *name);

static inline enum counter_kind counter_kind(const char *name)
{
	return counter_type(name)->kind;
}
