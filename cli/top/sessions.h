/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The live sessions that `top` follows: one of its own on this host, or those at a relay daemon.
 * Sessions that appear later are picked up, and one that breaks off is joined again.
 */
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "cli/top/feed.h"
#include "cli/top/relay_poller.h"

struct sessions_request {
	const char *url; /* net://HOST[:PORT][/host/HOST/SESSION], or NULL for this host */
	const pid_t *pids;
	size_t pid_count;
	uint64_t interval_ns;
};

struct live_sessions {
	ARRAY(struct feed *) feeds;
	struct error status; /* what the user should know now; may be empty */
	bool over; /* what was asked for has ended; its last figures are still there */

	/* Private */
	uint64_t interval_ns;
	char relay[512];
	char only[1024]; /* the URL of the one session that is wanted, or empty */
	struct recorder *recorder;
	struct subprocess poller;
	bool answered; /* the relay has, once */
	bool listed; /* a wanted session is in the list that is being read */
	bool joined; /* one has been followed */
	uint64_t dumped_at;
	unsigned int dumps;
	ARRAY(struct pollfd) fds;
};

/* These return 0 or -1. After a failure of the first there is nothing to close. */
int sessions_open(struct live_sessions *sessions, const struct sessions_request *request,
		  struct error *error);
int sessions_close(struct live_sessions *sessions, struct error *error);

/* Whether each session has had a whole interval, or `status` tells why there is none. */
bool sessions_have_figures(const struct live_sessions *sessions);

/* Those that have a row with a name, and those that our own recording had when it began. */
size_t sessions_processes_shown(const struct live_sessions *sessions);
size_t sessions_processes_expected(const struct live_sessions *sessions);

/*
 * Waits for news, for a signal, for `other` (whose `revents` is set; its `fd` may be -1), or for
 * `timeout_ns`. Then takes in the news.
 */
int sessions_wait(struct live_sessions *sessions, struct pollfd *other, uint64_t timeout_ns,
		  struct error *error);
