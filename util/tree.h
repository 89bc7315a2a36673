/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whole folders. */
#pragma once

/*
 * Removes what it can of a file, or of a folder and all in it. It follows no link and enters no
 * other mount. A signal handler may call it.
 */
void tree_remove(const char *path);
