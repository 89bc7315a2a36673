/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The wait-for graph of one job: a node for each process, and a link for each pair that is
 * connected. It knows nothing of traces, so it can be filled from any account of a job's last
 * state. Judging takes time linear in nodes and links, and allocates nothing.
 *
 * All times are on one clock, and 0 is "not seen".
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/macros.h"

#define NO_NODE UINT32_MAX
/* In place of wait()'s status: it ended without calling exit(), and no more is known. */
#define STATUS_UNKNOWN (-1)

/* Why one process is taken to wait for another, the weakest first. */
enum wait_demand {
	DEMAND_NONE,
	DEMAND_UNANSWERED, /* it has asked more often than the other has answered */
	DEMAND_UNTAKEN, /* the other has not even polled its messages */
};

enum wait_role {
	ROLE_UNSEEN, /* nothing is known of it */
	ROLE_ENDED,
	ROLE_ABSENT, /* it neither polls nor sleeps on a CQ */
	ROLE_WAITING,
};

struct wait_node {
	int64_t moved; /* its last traffic */
	int64_t polled; /* its last empty poll */
	int64_t watched; /* until when those two are known; 0 if they never were */
	int64_t horizon; /* its end, or else its recording's */
	int64_t last_sign; /* of life */
	int64_t ended;
	int32_t status;
	uint32_t host; /* any number that is the same for the processes of one host */
	bool told_to_end; /* at `ended`, by a signal to the whole job */
	bool tore_down; /* it had destroyed its QPs */
	bool sleeps; /* on a completion channel, as far as is known */
	bool ticks; /* it polls, but only as rarely as a library's timer would */
	bool stopped; /* by a signal or a debugger */
	bool running; /* a thread is runnable */
	bool never_worked; /* since its start */
	int64_t longest_pause; /* of those in its traffic that have ended */
	int64_t recurring_pause; /* the second longest */
	int64_t longest_absence; /* the same, of the times when it did not wait either */
	int64_t recurring_absence;
	int64_t paused, resumed; /* the latest of those pauses */
	bool waited_in_pause;

	/* Judging sets the rest. */
	enum wait_role role;
	enum wait_demand demand; /* the strongest that a waiting process has on it */
	uint32_t waits_for; /* the one on which it has a demand, or NO_NODE */
	bool direct; /* it waits for the verdict's root, and not through another */
	bool victim; /* one of its requests failed because the peer had ended */
	bool needed; /* such a request was meant for it */
	bool near_waiter; /* it is connected to a process that waits */
	bool linked;
	int64_t owed; /* answers that others await from it, less those that it awaits */
	uint32_t partners;
	uint32_t visit;
};

/* Whether it ended, and not by its own exit with status 0. */
static inline bool node_ended_badly(const struct wait_node *node)
{
	return node->ended && (node->status || node->told_to_end);
}

/* All the connections between two processes. */
struct wait_link {
	uint32_t ends[2];
	/* What goes from ends[0] to ends[1], and what comes back. */
	struct wait_flow {
		uint64_t messages; /* sends that take a receive */
		uint64_t untaken; /* those that the receiver is known not to have polled */
		uint64_t bytes; /* of those that it has */
		int64_t last_taken; /* when it polled the latest, if `sized` */
		bool invites; /* the sender has posted a receive and told the other end of it */
		bool failed; /* a request got no answer, and the receiver had ended or is unseen */
	} flows[2];
	bool counted; /* `messages` are all that there ever were */
	bool sized; /* and so are `bytes` */
};

struct wait_graph {
	struct wait_node *nodes;
	uint32_t node_count;
	const struct wait_link *links;
	size_t link_count;
	bool ranked; /* a launcher started the processes as one job */
	bool rough; /* a library's own messages are among those counted, and sizes are not known */
};

enum wait_outcome {
	JOB_SOUND, /* or nothing can be said */
	JOB_CUT_OFF, /* ended from outside while it worked */
	JOB_RANK_DIED,
	JOB_HANGS,
	JOB_DEADLOCKED, /* every process waits */
};

struct wait_verdict {
	enum wait_outcome outcome;
	uint32_t root; /* where the chain of waits or failures starts, or NO_NODE */
	uint32_t first_end; /* the first to fail or be killed, or NO_NODE */
	int64_t head_start; /* in a job that SIGKILL cut off: from that end to the next; else 0 */
	int64_t still_since; /* the job's last traffic */
	int64_t waited; /* since then, by the most patient process */
	int64_t usual_pause; /* the longest like it that ended by itself */
	uint32_t waiting; /* how many processes have that role */
	uint32_t suspects; /* how many could be the root, itself included */
	uint32_t companions; /* that ended in the same way and moment as a root that died */
	uint32_t cycle; /* a node on a cycle of `waits_for`, or NO_NODE */
	bool demanded; /* some process has a demand on another */
	bool counted; /* a demand would have been seen */
	bool weak; /* an idle program, or an earlier pause, may look the same */
};

struct wait_verdict wait_graph_judge(struct wait_graph *graph);

/* Of wait()'s status, or 0. A handler or a shell may turn it into an exit status of 128 more. */
int signal_in_status(int32_t status);

/* Of ends[side] on the other end. */
enum wait_demand link_demand(const struct wait_link *link, int side);
