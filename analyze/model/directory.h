/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds the QPs that an address and a number may name. In a large job every host has a QP of that
 * number, so the address first picks the hosts. The answers may hold too much, but never too
 * little: av_leads_to() decides. Zeroed memory is an empty directory. Running out of memory sets
 * the model's `failed`.
 */
#pragma once

#include "analyze/event.h"
#include "util/array.h"
#include "util/map.h"

struct host;
struct model;
struct qp;

typedef ARRAY(const struct host *) host_list;

/* A device's latest QP of each number: a hash table that is at most half full. */
struct qp_table {
	struct qp **slots;
	uint32_t capacity; /* 0 or a power of two */
	uint32_t count;
};

struct directory {
	struct map addresses; /* the hosts that have ever had each LID and GID */
	uint8_t widest_lmc;
	host_list found;
	struct qp **buckets; /* by host and number, chained by `same_bucket`, the latest first */
	size_t bucket_count;
};

void directory_add_lid(struct model *model, const struct host *host, uint16_t lid, uint8_t lmc);
void directory_add_gid(struct model *model, const struct host *host, const struct ev_address *gid);

/* The QP is the last of the model's. These two also fill the devices' tables. */
void directory_add_qp(struct model *model, struct qp *qp);
/* After some of the model's QPs have gone. */
void directory_refill(struct model *model);

/* Valid until the next call. A host may be there twice. */
const host_list *directory_hosts(struct model *model, const struct ev_av *av);

/* The host's latest QP of that number, and the one before a QP; or NULL. */
struct qp *directory_latest(const struct model *model, const struct host *host, uint32_t qp_num);
struct qp *directory_earlier(const struct qp *qp);

void directory_clear(struct directory *directory);
