// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Turns a caller's files and offsets into functions and lines, with libdw. A file is believed only
 * if it has the recorded build ID. Separate debugging information is looked for by that ID under
 * /usr/lib/debug and nowhere else: libdw's standard search would also ask debuginfod servers.
 */
#include "analyze/rules/callers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "analyze/rules/rule.h"
#include "util/text.h"

#define PLACES_SHOWN 3
#define BETWEEN_PLACES ", from "

/* The functions named so far, innermost first. */
struct places {
	struct phrase text;
	int count;
	bool has_gap; /* the latest frame's function is not known from DWARF */
	char function[128]; /* that function; empty before the first frame */
};

static void add_place(struct places *places, struct phrase place, const char *function)
{
	if (places->count++ < PLACES_SHOWN)
		places->text = phrase("%s%s%s", places->text.text,
				      places->text.text[0] ? BETWEEN_PLACES : "", place.text);
	/* What lies beyond is the C library's. */
	if (!strcmp(function, "main"))
		places->count = PLACES_SHOWN;
}

/* The inline functions of verbs.h and its like are compiled into the program. */
static bool is_verbs_header(const char *source)
{
	return strstr(source, "/infiniband/") || strstr(source, "/rdma/rdma_");
}

static void add_line(struct places *places, const char *function, const char *source, uint64_t line)
{
	if (!is_verbs_header(source))
		add_place(places,
			  phrase("%.100s (%.60s:%" PRIu64 ")", function, basename(source), line),
			  function);
}

static uint64_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/*
 * A function that ends in a call leaves no frame. But the compiler may have noted which function
 * was called at the address, and if that is not the one of the frame before, it is such a function.
 */
static void add_tail_caller(struct places *places, Dwarf_Die *scope, Dwarf_Addr return_address)
{
	Dwarf_Attribute attribute;
	Dwarf_Die call, callee;
	const char *name, *source;
	Dwarf_Addr address;

	for (int end = dwarf_child(scope, &call); !end; end = dwarf_siblingof(&call, &call)) {
		if (dwarf_formaddr(dwarf_attr(&call, DW_AT_call_return_pc, &attribute), &address) ||
		    address != return_address ||
		    !dwarf_formref_die(dwarf_attr(&call, DW_AT_call_origin, &attribute), &callee) ||
		    dwarf_hasattr(&callee, DW_AT_declaration))
			continue;
		name = dwarf_diename(&callee);
		source = dwarf_decl_file(&callee);
		if (name && source && !is_verbs_header(source) &&
		    strncmp(name, places->function, sizeof(places->function) - 1) != 0)
			add_place(places, phrase("%.100s (%.60s)", name, basename(source)), name);
	}
}

/* Each function that was inlined at the address, and the one that holds them. */
static bool add_lines(struct places *places, Dwarf_Die *unit, Dwarf_Addr address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	const char *source = row ? dwarf_linesrc(row, NULL, NULL) : NULL;
	Dwarf_Die *innermost = NULL, *scopes = NULL;
	bool found = false;
	Dwarf_Files *files;
	int count = 0, line;

	if (source && !dwarf_lineno(row, &line) && !dwarf_getsrcfiles(unit, &files, NULL) &&
	    dwarf_getscopes(unit, address, &innermost) > 0)
		count = dwarf_getscopes_die(innermost, &scopes);
	for (int i = 0; i < count - 1 && !places->has_gap; i++)
		add_tail_caller(places, &scopes[i], address + 1);
	for (int i = 0; i < count && source; i++) {
		int tag = dwarf_tag(&scopes[i]);

		if (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)
			continue;
		found = true;
		add_line(places, dwarf_diename(&scopes[i]) ?: "a function", source, line);
		text_copy(places->function, sizeof(places->function),
			  dwarf_diename(&scopes[i]) ?: "");
		if (tag == DW_TAG_subprogram)
			break;
		source = dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL);
		line = (int)number_of(&scopes[i], DW_AT_call_line);
	}
	places->has_gap = !found;
	free(innermost);
	free(scopes);
	return found;
}

static bool add_names(struct places *places, Dwfl_Module *module, const char *path,
		      Dwarf_Addr address)
{
	const char *function;
	Dwarf_Addr bias;
	GElf_Off offset;
	GElf_Sym symbol;

	/* Not dwfl_module_addrdie(), which needs an index that clang does not write. */
	for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
		if (dwarf_haspc(unit, address - bias) > 0 &&
		    add_lines(places, unit, address - bias))
			return true;
	places->has_gap = true;
	function = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
	/* In a stripped file, the nearest symbol may be another function's. */
	if (!function || offset >= symbol.st_size)
		return false;
	add_place(places, phrase("%.100s (%.60s)", function, basename(path)), function);
	return true;
}

static bool has_build_id(Dwfl_Module *module, const char *expected)
{
	struct phrase found = {};
	const unsigned char *id;
	GElf_Addr unused;
	int size = dwfl_module_build_id(module, &id, &unused);

	for (int i = 0; i < size && i < EV_STRING_SIZE; i++)
		found = phrase("%s%02x", found.text, id[i]);
	return size > 0 && !strcmp(found.text, expected);
}

/* The path is the trace's, and opening a device or a FIFO could block or have effects. */
static Dwfl_Module *open_module(Dwfl *session, const struct code_file *file)
{
	Dwfl_Module *module;
	struct stat status;
	int fd;

	if (!session || stat(file->path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return NULL;
	module = dwfl_report_elf(session, file->path, file->path, fd, 0, true);
	if (!module)
		close(fd);
	dwfl_report_end(session, NULL, NULL);
	return module && has_build_id(module, file->build_id) ? module : NULL;
}

static void add_frame(struct places *places, const struct code_file *file, uint64_t offset)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = open_module(session, file);

	places->has_gap |= !module;
	/* The offset is that of a return address, which follows the call. */
	if (!module || !add_names(places, module, file->path, offset - 1))
		add_place(places, phrase("%.60s+0x%" PRIx64, basename(file->path), offset), "");
	dwfl_end(session);
}

struct phrase phrase_caller(const struct process *process, uint64_t caller)
{
	const struct callers *callers =
		process->devices.count ? &process->devices.items[0]->model->callers : NULL;
	struct call_site *site = callers ? map_get(&callers->sites, MAP_KEY(0, caller)) : NULL;
	struct places places = {};

	if (!site || site->words)
		return phrase("%s", site ? site->words : "");
	for (int i = 0; i < CALLER_FRAMES && places.count < PLACES_SHOWN; i++) {
		const struct code_file *file =
			map_get(&callers->files, MAP_KEY(0, site->frames[i].file));

		/* Once in the C library, the stack leads only to the start of the thread. */
		if (!file || !file->path || (i && !strcmp(basename(file->path), "libc.so.6")))
			break;
		add_frame(&places, file, site->frames[i].offset);
	}
	site->words = strdup(places.text.text);
	return places.text;
}

struct phrase phrase_caller_briefly(const struct process *process, uint64_t caller)
{
	struct phrase whole = phrase_caller(process, caller);
	const char *next = strstr(whole.text, BETWEEN_PLACES);
	int length = (int)strcspn(whole.text, " ,");

	next = next ? next + strlen(BETWEEN_PLACES) : NULL;
	if (!next || !strncmp(next, "main ", strlen("main ")))
		return phrase("%.*s", length, whole.text);
	return phrase("%.*s via %.*s", length, whole.text, (int)strcspn(next, " ,"), next);
}

void say_caller(struct diagnosis *d, const char *lead, const struct process *process,
		uint64_t caller, uint32_t tid)
{
	struct phrase where = phrase_caller(process, caller);

	if (where.text[0] && tid && tid != process->pub.pid)
		finding_say(d, "%s in %s, by thread %u.", lead, where.text, tid);
	else if (where.text[0])
		finding_say(d, "%s in %s.", lead, where.text);
}

void say_incident_caller(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *refusal = incident_refusal(incident);
	const struct ev_call *call = event_call(&incident->event);
	const struct process *process = incident->device->process;

	if (refusal)
		say_caller(d, "It was posted", process, refusal->caller, refusal->tid);
	else if (call)
		say_caller(d, "The call was made", process, call->caller, call->tid);
}
