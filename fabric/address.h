/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* GUIDs and directed routes, as people write them. Thread safe. */
#pragma once

#include <inttypes.h>

#include "util/error.h"

#define GUID_FORMAT "0x%016" PRIx64
#define MAX_UNICAST_LID 0xbfff
#define MAX_HOPS 63

/* The port by which to leave each node in turn. With no hops it leads to our own node. */
struct path {
	uint8_t hops;
	uint8_t ports[MAX_HOPS];
};

/* 0x2c90300000010, 0002c90300000010 or 0002:c903:0000:0010, in either case. 0 or -1. */
int parse_guid(const char *text, uint64_t *guid, struct error *error);

/* 0,1,3 as the InfiniBand tools take it. 0 or -1. */
int parse_path(const char *text, struct path *path, struct error *error);
