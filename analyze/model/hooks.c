// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/private.h"

/* An object has few notes, so they are kept in a list. */
struct note {
	struct note *next;
	const void *blank;
	max_align_t contents[];
};

/* A note that needs one is followed by this note. The millions that QPs have are spared the room.
 */
static const struct note_release {
	void (*release)(void *contents);
} no_release;

bool model_has_hook(const struct model *model, enum hook hook, hook_function *function)
{
	array_for_each(&model->hooks[hook], known)
		if (*known == function)
			return true;
	return false;
}

void model_add_hook(struct model *model, enum hook hook, hook_function *function)
{
	/* It would never be called. */
	if (hook >= ON_EVENT && ev_infos[hook - ON_EVENT].class == EV_CLASS_DATA)
		abort();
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

/* Returns the new note's contents, or NULL. */
static void *insert(struct model *model, struct note **place, const void *blank, size_t size)
{
	struct note *note = checked(model, calloc(1, sizeof(*note) + size));

	if (!note)
		return NULL;
	note->next = *place;
	note->blank = blank;
	*place = note;
	return note->contents;
}

/* Rules see the model's objects as constant. Their notes are the one part that they may change. */
void *note_obtain(struct model *model, struct note *const *notes, const void *blank, size_t size)
{
	const void *contents = note_find(*notes, blank);

	model->latest_note = blank;
	return contents != blank ? (void *)contents :
				   insert(model, (struct note **)notes, blank, size);
}

static const struct note_release *release_of(const struct note *note)
{
	return note->next && note->next->blank == &no_release ? (const void *)note->next->contents :
								NULL;
}

void note_on_free(struct model *model, void *contents, void (*release)(void *contents))
{
	struct note *note = container_of(contents, struct note, contents);
	struct note_release *added =
		release_of(note) ? NULL : insert(model, &note->next, &no_release, sizeof(*added));

	if (added)
		added->release = release;
}

void notes_clear(struct note **notes)
{
	while (*notes) {
		struct note *note = *notes;

		*notes = note->next;
		if (release_of(note))
			release_of(note)->release(note->contents);
		free(note);
	}
}
