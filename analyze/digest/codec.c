// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/codec.h"

void put_sized(struct bytes *out, const struct bytes *content)
{
	bytes_put_number(out, content->size);
	if (content->size)
		bytes_put(out, content->data, content->size);
	out->failed |= content->failed;
}

struct bytes_cursor get_sized(struct bytes_cursor *in)
{
	uint64_t size = bytes_get_number(in);
	const uint8_t *at = bytes_get(in, size);

	return (struct bytes_cursor){ at, at ? at + size : NULL };
}

bool find_block(struct bytes_cursor blocks, const char *name, struct bytes_cursor *content)
{
	while (blocks.at < blocks.end && !blocks.failed) {
		const char *found = bytes_get_text(&blocks);

		*content = get_sized(&blocks);
		if (!blocks.failed && !strcmp(found, name))
			return true;
	}
	return false;
}

static uint64_t save_number(struct carrier *carrier, uint64_t value)
{
	bytes_put_number(&codec_of(carrier)->saved, value);
	return value;
}

static uint64_t load_number(struct carrier *carrier, uint64_t unused)
{
	return bytes_get_number(&codec_of(carrier)->loaded);
}

static int64_t save_time(struct carrier *carrier, int64_t time)
{
	uint64_t distance = (uint64_t)time - (uint64_t)codec_of(carrier)->origin.base;

	save_number(carrier, time ? bytes_fold((int64_t)distance) + 1 : 0);
	return time;
}

static int64_t load_time(struct carrier *carrier, int64_t unused)
{
	uint64_t folded = load_number(carrier, 0);

	return folded-- ? origin_time(&codec_of(carrier)->origin, folded >> 1 ^ -(folded & 1)) : 0;
}

static void save_block(struct carrier *carrier, const char *name, carry_function *carry)
{
	struct codec *codec = codec_of(carrier);

	codec->saved.size = 0;
	carry(carrier, codec->process);
	bytes_put_text(codec->out, name);
	put_sized(codec->out, &codec->saved);
}

static void load_block(struct carrier *carrier, const char *name, carry_function *carry)
{
	struct codec *codec = codec_of(carrier);

	if (find_block(codec->blocks, name, &codec->loaded))
		carry(carrier, codec->process);
}

struct codec codec_for_saving(struct model *model, const struct process *process, struct bytes *out)
{
	return (struct codec){ { model, false, save_number, save_time, save_block },
			       process,
			       .origin.base = process->pub.first_time,
			       .out = out };
}

struct codec codec_for_loading(struct model *model, const struct process *process,
			       struct bytes_cursor blocks, struct time_origin origin)
{
	return (struct codec){ { model, true, load_number, load_time, load_block },
			       process,
			       .origin = origin,
			       .blocks = blocks };
}

size_t carry_count(struct carrier *carrier, size_t count)
{
	return carrier->loading ? bytes_get_count(&codec_of(carrier)->loaded) :
				  carrier->number(carrier, count);
}
