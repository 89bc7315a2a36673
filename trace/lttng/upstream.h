/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For quirks that define upstream-compatible events. */
#pragma once

#include "trace/lttng/provider.h"
#include "util/macros.h"
#include "util/text.h"

/* clang-format off */

/*
 * LAYOUT(F, tag) lists F(tag, TYPE, name) for each field. This defines struct `tag` and `tag`_fields from
 * it, and UPSTREAM_EVENT() then refers to those and to a function convert_`tag`.
 */
#define UPSTREAM_LAYOUT(tag, LAYOUT) \
	struct tag { LAYOUT(UPSTREAM_MEMBER, tag) }; \
	_Static_assert(sizeof(struct tag) <= UPSTREAM_EVENT_SIZE, "the event is too large"); \
	static const struct ev_field tag##_fields[] = { LAYOUT(UPSTREAM_FIELD, tag) }
#define UPSTREAM_MEMBER(tag, type, name) ev_##type##_t name;
#define UPSTREAM_FIELD(tag, type, name) { #name, EV_FIELD_##type, offsetof(struct tag, name) },

#define UPSTREAM_EVENT(tag, from) \
	{ #tag, tag##_fields, ARRAY_SIZE(tag##_fields), from, convert_##tag }

/* clang-format on */

/* The one event that rxe and mlx5 have, which is the same in both. */
extern const struct upstream_event upstream_plain_post_send;
