// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <sys/param.h>

#include "analyze/model/private.h"

/* It is in the map under its address and host. The latest is also under the address alone. */
struct owner {
	const struct host *host;
	struct owner *next;
};

static uint64_t gid_digest(const struct ev_address *gid)
{
	uint64_t halves[2];

	memcpy(halves, gid->raw, sizeof(halves));
	return halves[0] * 0x9e3779b97f4a7c15ULL + halves[1];
}

static void add_address(struct model *model, const struct host *host, uint64_t address)
{
	struct map *addresses = &model->directory.addresses;
	struct owner *owner = checked(
		model, map_obtain(addresses, MAP_KEY(address, (uintptr_t)host), sizeof(*owner)));

	if (!owner || owner->host)
		return;
	*owner = (struct owner){ host, map_get(addresses, MAP_KEY(address, 0)) };
	model_put(model, addresses, MAP_KEY(address, 0), owner);
}

void directory_add_lid(struct model *model, const struct host *host, uint16_t lid, uint8_t lmc)
{
	model->directory.widest_lmc = MAX(model->directory.widest_lmc, lmc & 7);
	if (lid)
		add_address(model, host, lid);
}

void directory_add_gid(struct model *model, const struct host *host, const struct ev_address *gid)
{
	add_address(model, host, gid_digest(gid));
}

static void find_owners(struct model *model, uint64_t address)
{
	struct directory *directory = &model->directory;
	const struct owner *owner = map_get(&directory->addresses, MAP_KEY(address, 0));
	host_list *found = &directory->found;

	for (; owner; owner = owner->next)
		if (!found->count || found->items[found->count - 1] != owner->host)
			(void)model_append(model, found, owner->host);
}

const host_list *directory_hosts(struct model *model, const struct ev_av *av)
{
	uint32_t lids = 1U << model->directory.widest_lmc;

	model->directory.found.count = 0;
	for (uint32_t i = 0; i < lids; i++)
		find_owners(model, av->dlid / lids * lids + i);
	if (av->is_global)
		find_owners(model, gid_digest(&av->dgid));
	return &model->directory.found;
}

static struct qp **bucket_of(const struct directory *directory, const struct host *host,
			     uint32_t qp_num)
{
	uint64_t key = (uint64_t)host->pub.index << 32 | qp_num;

	key = (key ^ key >> 29) * 0x9e3779b97f4a7c15ULL;
	return &directory->buckets[key >> 32 & (directory->bucket_count - 1)];
}

static void insert(struct directory *directory, struct qp *qp)
{
	struct qp **bucket = bucket_of(directory, qp->process->host, qp->pub.qp_num);

	qp->same_bucket = *bucket;
	*bucket = qp;
}

static void refill_buckets(struct model *model)
{
	struct directory *directory = &model->directory;

	memset(directory->buckets, 0, directory->bucket_count * sizeof(*directory->buckets));
	array_for_each(&model->qps, qp)
		insert(directory, *qp);
}

static void table_put(struct qp_table *table, struct qp *qp)
{
	struct qp **slot = qp_table_slot(table, qp->pub.qp_num);

	table->count += !*slot;
	*slot = qp;
}

static void add_to_device(struct model *model, struct qp *qp)
{
	struct qp_table *table = &qp->device->qps;

	if (2 * table->count >= table->capacity) {
		struct qp_table larger = { .capacity = MAX(2 * table->capacity, 4) };

		larger.slots = checked(model, calloc(larger.capacity, sizeof(*larger.slots)));
		if (!larger.slots)
			return;
		for (uint32_t i = 0; i < table->capacity; i++)
			if (table->slots[i])
				table_put(&larger, table->slots[i]);
		free(table->slots);
		*table = larger;
	}
	table_put(table, qp);
}

void directory_refill(struct model *model)
{
	array_for_each(&model->processes, process) {
		array_for_each(&(*process)->devices, device) {
			free((*device)->qps.slots);
			(*device)->qps = (struct qp_table){};
		}
	}
	array_for_each(&model->qps, qp)
		add_to_device(model, *qp);
	if (model->directory.buckets)
		refill_buckets(model);
}

void directory_add_qp(struct model *model, struct qp *qp)
{
	struct directory *directory = &model->directory;
	size_t count = MAX(2 * directory->bucket_count, 64);
	struct qp **buckets;

	add_to_device(model, qp);
	if (model->qps.count <= directory->bucket_count) {
		insert(directory, qp);
		return;
	}
	buckets = checked(model, reallocarray(directory->buckets, count, sizeof(*buckets)));
	if (!buckets)
		return;
	directory->buckets = buckets;
	directory->bucket_count = count;
	refill_buckets(model);
}

static struct qp *first_match(struct qp *qp, const struct host *host, uint32_t qp_num)
{
	while (qp && (qp->pub.qp_num != qp_num || qp->process->host != host))
		qp = qp->same_bucket;
	return qp;
}

struct qp *directory_latest(const struct model *model, const struct host *host, uint32_t qp_num)
{
	const struct directory *directory = &model->directory;

	return directory->buckets ? first_match(*bucket_of(directory, host, qp_num), host, qp_num) :
				    NULL;
}

struct qp *directory_earlier(const struct qp *qp)
{
	return first_match(qp->same_bucket, qp->process->host, qp->pub.qp_num);
}

void directory_clear(struct directory *directory)
{
	map_for_each(&directory->addresses, entry)
		if (entry->key.low)
			free(entry->value);
	map_clear(&directory->addresses, NULL);
	free(directory->found.items);
	free(directory->buckets);
}
