/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Tells a lack of memory or descriptors from damage. libbabeltrace2 fails or aborts for both alike,
 * so its failure is blamed on a trace only if there was room to spare before the call.
 */
#pragma once

#include "analyze/reader/metadata.h"

/* Whether a value of errno means that the machine ran out of something. */
bool is_shortage(int number);

/*
 * Whether there is room for a call of libbabeltrace2 that parses this metadata, or
 * none if it is NULL. Returns 0, or -1 with `error` saying what is short.
 */
int shortage_check(const struct metadata *metadata, struct error *error);

/* How many files of its input a decoder may keep open. */
uint64_t shortage_most_files(void);

/* So that a damaged length cannot make libbabeltrace2 take all the machine's memory. */
void shortage_limit_memory(size_t traces);
