/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

/* From now on, every librdmacm that is loaded talks to us in place of the kernel. */
void cm_take_over(void);
