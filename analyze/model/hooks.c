// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/private.h"

/* An object has few notes, so they are kept in a list. */
struct note {
	struct note *next;
	const void *blank;
	void (*release)(void *contents);
	max_align_t contents[];
};

bool model_has_hook(const struct model *model, enum hook hook, hook_function *function)
{
	array_for_each(&model->hooks[hook], known)
		if (*known == function)
			return true;
	return false;
}

void model_add_hook(struct model *model, enum hook hook, hook_function *function)
{
	if (!model_has_hook(model, hook, function))
		(void)model_append(model, &model->hooks[hook], function);
}

void hooks_call(enum hook hook, const struct hook_args *on)
{
	array_for_each(&on->model->hooks[hook], function)
		(*function)(on);
}

const void *note_find(const struct note *notes, const void *blank)
{
	for (; notes; notes = notes->next)
		if (notes->blank == blank)
			return notes->contents;
	return blank;
}

/* Rules see the model's objects as constant. Their notes are the one part that they may change. */
void *note_obtain(struct model *model, struct note *const *notes, const void *blank, size_t size)
{
	const void *contents = note_find(*notes, blank);
	struct note *note;

	model->latest_note = blank;
	if (contents != blank)
		return (void *)contents;
	note = checked(model, calloc(1, sizeof(*note) + size));
	if (!note)
		return NULL;
	note->next = *notes;
	note->blank = blank;
	*(struct note **)notes = note;
	return note->contents;
}

void note_on_free(void *contents, void (*release)(void *contents))
{
	container_of(contents, struct note, contents)->release = release;
}

void notes_clear(struct note **notes)
{
	while (*notes) {
		struct note *note = *notes;

		*notes = note->next;
		if (note->release)
			note->release(note->contents);
		free(note);
	}
}
