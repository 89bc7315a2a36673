/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

/*
 * For a preloaded library that defines dlsym() itself, and so cannot ask for the one that it
 * displaces: that one, or NULL. Calls no function, so it works before libc is ready.
 */
void *next_dlsym_after_us(void);
