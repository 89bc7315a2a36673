/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where in the program a call was made. */
#pragma once

#include "abi/unwind.h"
#include "trace/core/sink.h"

/*
 * The `caller` of an event that this thread is about to give to `sink`; 0 if it cannot be found.
 * Call it only while a recording wants the event. Under the core's lock it is 0. It keeps errno.
 */
uint64_t callers_find(const struct sink *sink);

/* Under the lock: says again what each caller stands for, as a part of a state dump. */
void callers_dump(const struct sink *sink, const void *session);

/* Whether it is libibverbs, librdmacm, a provider or a library of ours. */
bool callers_is_verbs_library(const struct code_object *object);
