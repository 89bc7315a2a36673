/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A process's statistics on their way through a digest. */
#pragma once

#include "analyze/digest/codec.h"

/*
 * Saves the codec's statistics, which must be of its process alone; or adds the saved ones to them,
 * as far as their filter selects those.
 */
void figures_carry(struct codec *codec);

/* The figures of its QPs are saved with the rest, but only this loads them. */
void figures_carry_qps(struct codec *codec);
