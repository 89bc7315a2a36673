/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Holds off signal handlers and cancellation, for work that must not be left half done. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* What the thread allowed before. */
struct interruptions {
	sigset_t signals;
	int cancel_state;
};

/* Signals first, so that a handler which never returns cannot leave cancellation off. */
static inline void interruptions_hold(struct interruptions *before)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before->signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before->cancel_state);
}

static inline void interruptions_restore(const struct interruptions *before)
{
	pthread_setcancelstate(before->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &before->signals, NULL);
}
