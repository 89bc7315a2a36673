/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include <stdbool.h>

/*
 * Under the lock: puts the hooks of munmap(), free() and their like into every loaded object, or
 * takes them out. Call it now and then, for the objects that are loaded later.
 */
void unmap_hooks_enable(bool wanted);
