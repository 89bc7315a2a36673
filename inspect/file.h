/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The file of `inspect --save`: JSON with the fields of format/inspection.h that are not 0. */
#pragma once

#include "format/inspection.h"
#include "util/error.h"

/* Both return 0 or -1. */
int inspection_save(const struct inspection *inspection, const char *path, struct error *error);

/* Adds the file's processes. Of one that is there already, the later look is kept. */
int inspection_load(struct inspection *inspection, const char *path, struct error *error);
