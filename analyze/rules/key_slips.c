// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/key_slips.h"

#include <byteswap.h>
#include <inttypes.h>

typedef bool region_test(const struct region *region, const struct key_use *use);

static bool covers(uint64_t start, uint64_t size, uint64_t addr, uint32_t length)
{
	return addr >= start && addr - start <= size && length <= size - (addr - start);
}

static bool holds(const struct region *region, const struct key_use *use, uint64_t addr)
{
	return region->mr.kind != EV_MR_NULL &&
	       covers(region->mr.iova, region->mr.length, addr, use->length);
}

static void consider(const struct region **best, const struct region *region,
		     const struct key_use *use, region_test *test)
{
	if (region->registered > use->until ||
	    (region->released && region->released < use->suspect->request.posted) ||
	    !test(region, use))
		return;
	if (!*best || holds(region, use, use->addr) > holds(*best, use, use->addr) ||
	    (holds(region, use, use->addr) == holds(*best, use, use->addr) &&
	     region->mr.mr < (*best)->mr.mr))
		*best = region;
}

/* A region of the device that passes the test and was valid at the time of the request, or NULL. */
static const struct region *find(const struct device *device, const struct key_use *use,
				 region_test *test)
{
	const struct fifo *released = &device->model->released;
	const struct region *best = NULL;

	map_for_each(&device->regions, entry)
		consider(&best, entry->value, use, test);
	for (uint32_t i = 0; i < released->count; i++) {
		const struct region *region =
			*(struct region **)fifo_at(released, i, sizeof(void *));

		if (region->device == device)
			consider(&best, region, use, test);
	}
	return best;
}

static uint32_t right_key(const struct region *region, const struct key_use *use)
{
	return use->remote ? region->mr.rkey : region->mr.lkey;
}

static const char *key_name(bool remote)
{
	return remote ? "rkey" : "lkey";
}

static bool is_swapped(const struct region *region, const struct key_use *use)
{
	return bswap_32(use->key) == right_key(region, use);
}

static bool is_other_kind(const struct region *region, const struct key_use *use)
{
	return use->key == (use->remote ? region->mr.lkey : region->mr.rkey);
}

static bool is_cut_short(const struct region *region, const struct key_use *use)
{
	return use->key == (uint16_t)right_key(region, use) && holds(region, use, use->addr);
}

static bool has_key(const struct region *region, const struct key_use *use)
{
	return use->key == region->mr.lkey || use->key == region->mr.rkey;
}

static bool holds_range(const struct region *region, const struct key_use *use)
{
	return holds(region, use, use->addr);
}

static bool would_work(const struct region *region, const struct key_use *use)
{
	return region != use->region && holds(region, use, use->addr) &&
	       !(use->access & ~region->mr.access) && (!use->pd || use->pd == region->mr.pd) &&
	       (use->remote || !region->window);
}

bool say_right_region(struct diagnosis *d, const struct key_use *use)
{
	const struct region *region = find(use->owner->device, use, would_work);

	if (!region)
		return false;
	finding_say(d, "The range lies in %s, whose %s is 0x%x.", phrase_region(region).text,
		    key_name(use->remote), right_key(region, use));
	return true;
}

static bool say_garbled_key(struct diagnosis *d, const struct key_use *use)
{
	const struct device *device = use->owner->device;
	const char *name = key_name(use->remote);
	const struct region *region = find(device, use, is_swapped);

	if (region) {
		finding_say(d, "It is MR %u's %s, 0x%x, with its bytes swapped.", region->mr.mr,
			    name, right_key(region, use));
		finding_advise(d, "Verbs take keys in the host's byte order: match each htonl() "
				  "with an ntohl().");
		return true;
	}
	region = find(device, use, is_other_kind);
	if (region) {
		finding_say(d, "It is MR %u's %s, used as an %s; that MR's %s is 0x%x.",
			    region->mr.mr, key_name(!use->remote), name, name,
			    right_key(region, use));
		finding_advise(d, "Put an MR's lkey in SGEs, and give its rkey to the peer.");
		return true;
	}
	region = find(device, use, is_cut_short);
	if (region) {
		finding_say(d, "It is the low 16 bits of MR %u's %s, 0x%x.", region->mr.mr, name,
			    right_key(region, use));
		finding_advise(d, "Keep a key in 32 bits all the way.");
	}
	return region;
}

/* The key is a good one, of the other end or of another device. */
static bool say_foreign_key(struct diagnosis *d, const struct key_use *use,
			    const struct qp *requester)
{
	const struct qp *other = use->remote ? requester : requester->peer;
	const struct region *region = other && other->device != use->owner->device ?
					      find(other->device, use, has_key) :
					      NULL;

	if (region) {
		finding_say(d, "It is a key of %s %s.",
			    use->remote ? "this end's own" : "the peer's",
			    phrase_region(region).text);
		finding_advise(d, "An SGE takes the lkey of this end's MR, and the remote address "
				  "the rkey of the peer's.");
		return true;
	}
	array_for_each(&use->owner->process->devices, device) {
		region = *device != use->owner->device ? find(*device, use, has_key) : NULL;
		if (!region)
			continue;
		finding_say(d, "It is a key of %s, which is registered on %s.",
			    phrase_region(region).text, (*device)->pub.name);
		finding_advise(d,
			       "Register the memory on each device, and use that device's keys.");
		return true;
	}
	return false;
}

bool say_key_slip(struct diagnosis *d, const struct key_use *use, const struct qp *requester)
{
	if (use->key)
		return say_garbled_key(d, use) || say_foreign_key(d, use, requester);
	finding_say(d, "A key of 0 is likely one that was never filled in.");
	return true;
}

static bool is_truncated(const struct key_use *use)
{
	const struct ev_mr *mr = &use->region->mr;

	return (use->addr == (uint32_t)use->addr || use->addr == (uint64_t)(int32_t)use->addr) &&
	       mr->iova >> 32 &&
	       covers(0, mr->length, (uint32_t)(use->addr - mr->iova), use->length);
}

static bool say_garbled_address(struct diagnosis *d, const struct key_use *use)
{
	const struct region *region = use->region;
	const struct ev_mr *mr = &region->mr;

	if (mr->iova >= mr->length && covers(0, mr->length, use->addr, use->length)) {
		finding_say(d,
			    "The address, 0x%" PRIx64 ", is outside the region, but fits as an "
			    "offset into it.",
			    use->addr);
		finding_advise(d, "Add the region's address, 0x%" PRIx64 ", to the offset.",
			       mr->iova);
	} else if (mr->iova != mr->addr && covers(mr->addr, mr->length, use->addr, use->length)) {
		finding_say(d,
			    "The address, 0x%" PRIx64 ", is where the memory is mapped, but the "
			    "region was registered to begin at 0x%" PRIx64 ".",
			    use->addr, mr->iova);
		finding_advise(d, "Give the offset into the region, plus its iova.");
	} else if (is_truncated(use)) {
		finding_say(d,
			    "The address, 0x%" PRIx64 ", is one in the region, truncated to its "
			    "low 32 bits.",
			    use->addr);
		finding_advise(d,
			       "Keep an address in 64 bits all the way: no int, and no htonl().");
	} else if (holds(region, use, bswap_64(use->addr))) {
		finding_say(d,
			    "The address, 0x%" PRIx64
			    ", is one in the region with its bytes swapped.",
			    use->addr);
		finding_advise(d, "Verbs take addresses in the host's byte order: match each "
				  "htobe64() with a be64toh().");
	} else if (mr->iova >= mr->length && holds(region, use, use->addr - mr->iova)) {
		finding_say(d,
			    "The address, 0x%" PRIx64 ", is one in the region with the region's "
			    "address added again.",
			    use->addr);
		finding_advise(d, "Add the region's address only to an offset.");
	} else {
		return false;
	}
	return true;
}

bool say_address_slip(struct diagnosis *d, const struct key_use *use, const struct qp *requester)
{
	const struct ev_mr *mr = &use->region->mr;
	const struct region *own;

	/* One that begins in the region is only too long. */
	if (use->addr - mr->iova < mr->length)
		return false;
	if (say_garbled_address(d, use))
		return true;
	own = use->remote && !find(use->owner->device, use, holds_range) ?
		      find(requester->device, use, holds_range) :
		      NULL;
	if (!own || use->addr - mr->iova == mr->length)
		return false;
	finding_say(d,
		    "The address, 0x%" PRIx64 ", is not in that region, but in this end's own %s.",
		    use->addr, phrase_region(own).text);
	finding_advise(d, "Set remote_addr to the address that the peer gave.");
	return true;
}
