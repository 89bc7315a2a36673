/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
