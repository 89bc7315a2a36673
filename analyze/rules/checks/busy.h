/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For call-rejected: which objects keep a PD, CQ or SRQ from being destroyed. */
#pragma once

#include "analyze/rules/rule.h"

/* The hook for the events that destroy those three. */
void note_users(const struct hook_args *on);

/* Adds them to the latest finding. */
void say_users(struct diagnosis *d, const struct incident *incident);
