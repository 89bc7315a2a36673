/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What readers and writers of traces share in their use of libbabeltrace2. */
#pragma once

#include <babeltrace2/babeltrace.h>

#include "util/error.h"

/* The plug-in for CTF, to be put when done with; or NULL. */
const bt_plugin *graph_ctf_plugin(struct error *error);

/* Takes libbabeltrace2's latest error as the cause, and returns -1. */
int graph_error(struct error *error);
