/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A port serves every process of its host, so one change to it can make many calls fail. */
#pragma once

#include "analyze/rules/rule.h"

/*
 * Makes the latest finding, which is about the failed call `first`, stand for the later ones on
 * that device of the host for which `same_cause` holds. diagnosis_recall() then knows each of them.
 * Returns whether any was another process's.
 */
bool cover_calls(struct diagnosis *d, const struct incident *first,
		 bool (*same_cause)(const struct incident *first, const struct incident *later));
