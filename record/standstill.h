/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a flight recorder knows of traffic that has stopped. A process whose traffic stands still
 * says so in each `progress` event, which reaches us as an alert. One that is busy sends no alert,
 * so each holds only until the next is due.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "record/alerts.h"
#include "util/macros.h"

/* A shorter pause is not worth an alert, unless --stall asks for less. */
#define STANDSTILL_SHORTEST (500 * NS_PER_MS)

/* Of one process. Zeroed memory is a process whose traffic moves. */
struct standstill {
	uint64_t since, confirmed_at, holds_until;
	uint64_t stall; /* of the latest alert */
	uint64_t snapshot_at; /* the last time that it was in a stall which caused a snapshot */
	bool waits; /* it polls, or sleeps until a completion comes */
};

struct process_watch;

/* Takes an ALERT_STILL. */
void standstill_alert(struct standstill *still, const struct alert *alert, uint64_t now);

/* The process is stopped, so it cannot say so itself. */
void standstill_stopped(struct standstill *still, uint64_t now);

/* For how long its traffic is known to have stood still; 0 if it may have moved. */
uint64_t standstill_length(const struct standstill *still, uint64_t now);

/*
 * Returns the own PID of a process that has waited for `length`, or 0. With `together`, all others
 * must have stood still for as long. Each stall is returned once.
 */
pid_t standstill_take_stall(struct process_watch *watch, uint64_t length, bool together,
			    uint64_t now);
