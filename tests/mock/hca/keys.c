// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Memory as a QP sees it: through keys, each with its PD, its range and its rights. */
#include "tests/mock/hca/hca.h"

/* Turns `*address` into one of the process. A key that stands for another has its own rights. */
static bool translate(const struct hca_object *qp, uint32_t key, uint64_t *address, size_t size,
		      uint32_t access)
{
	do {
		const struct hca_object *object = hca_find(HCA_KEY, key >> KEY_TAG_BITS);
		const struct hca_memory *memory;
		uint64_t offset;

		if (!object || object->memory.key != key || object->pd != qp->pd)
			return false;
		memory = &object->memory;
		offset = *address - memory->start;
		if (offset > memory->length || size > memory->length - offset ||
		    (access & ~memory->access))
			return false;
		*address = memory->address + offset;
		key = memory->parent;
		access = 0;
	} while (key);
	return true;
}

/* An adapter does not look at the key of an empty transfer. */
bool hca_key_allows(const struct hca_object *qp, uint32_t key, uint64_t address, size_t size,
		    uint32_t access)
{
	return !size || translate(qp, key, &address, size, access);
}

bool hca_key_read(const struct hca_object *qp, uint32_t key, uint64_t address, void *data,
		  size_t size, uint32_t access)
{
	return !size ||
	       (translate(qp, key, &address, size, access) && dma_read(qp, address, data, size));
}

bool hca_key_write(const struct hca_object *qp, uint32_t key, uint64_t address, const void *data,
		   size_t size, uint32_t access)
{
	return !size ||
	       (translate(qp, key, &address, size, access) && dma_write(qp, address, data, size));
}
