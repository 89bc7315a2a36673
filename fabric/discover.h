/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sweeps the subnet by directed routes, which needs no subnet manager. */
#pragma once

#include "fabric/query.h"
#include "fabric/topology.h"

/*
 * Fills an empty topology. What does not answer is marked in it and is no failure. Returns 0, or
 * -1 if the local port cannot be used; the caller clears the topology either way.
 */
int topology_discover(struct topology *topology, struct channel *channel, struct error *error);
