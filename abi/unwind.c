// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Programs are built without frame pointers, so a stack can be walked only by the tables that
 * exceptions use. For each instruction, .eh_frame holds a small program that says where the frame
 * begins (the CFA) and where registers were saved. backtrace() runs those programs too, but it
 * loads libgcc, may allocate and lock, and crashes on a wrong table. None of that may happen inside
 * a verbs call, so this file runs them itself, for the three registers that compilers need.
 *
 * Assumptions, and their checks:
 *
 * - The tables are in the forms that GCC, clang and their linkers write on x86-64 and AArch64. Any
 *   other form, such as a signal frame's, ends the walk.
 * - A table may be wrong, as in hand-written assembly. So each frame must lie above the last, and
 *   the kernel is asked whether a page of stack can be read before it is.
 * - An object's ELF header and program headers are in its first page. The magic is checked.
 */
#include "abi/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/macros.h"

/* DWARF's numbers of the registers. */
#ifdef __aarch64__
enum {
	FP = 29,
	RA = 30,
	SP = 31
};
#else
enum {
	FP = 6,
	SP = 7,
	RA = 16
};
#endif

#define SMALLEST_PAGE 4096UL
#define MAX_FRAME_SIZE (8UL << 20)
/* Above these bits, AArch64 may keep a signature. */
#define ADDRESS_MASK ((1ULL << 48) - 1)

/* The encodings of pointers that are understood: 32 bits, from the field or the section. */
#define PCREL_SDATA4 0x1b
#define DATAREL_SDATA4 0x3b
#define UDATA4 0x03

/* Instructions. The last three hold an operand in their low six bits. */
enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_OFFSET_EXTENDED = 0x05,
	CFA_RESTORE_EXTENDED = 0x06,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE = 0x2e,
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

struct registers {
	uintptr_t pc, sp, fp;
	uintptr_t readable_page;
};

/* `fp` and `ra` are offsets from the CFA, or 0 where the register is not saved. */
struct frame_rule {
	uint64_t cfa_register, cfa_offset;
	int64_t fp, ra;
};

struct frame_program {
	uint64_t code_unit;
	int64_t data_unit;
	uintptr_t location, wanted;
	struct frame_rule rule, initial, remembered;
	bool remembers;
};

#ifdef DLFO_EH_SEGMENT_TYPE
#pragma weak _dl_find_object

bool unwind_find_object(uintptr_t address, struct code_object *object)
{
	struct dl_find_object found;

	if (!_dl_find_object || _dl_find_object((void *)address, &found))
		return false;
	*object = (struct code_object){ found.dlfo_link_map->l_name, found.dlfo_map_start,
					found.dlfo_link_map->l_addr, found.dlfo_eh_frame };
	return true;
}
#else
bool unwind_find_object(uintptr_t address, struct code_object *object)
{
	return false;
}
#endif

/* The kernel reads the word to compare it. It is asked to wake and move no waiter. */
static bool is_readable(uintptr_t address)
{
	uintptr_t word = address - address % sizeof(uint32_t);

	return address && (!syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0UL, word, 0) ||
			   errno == EAGAIN);
}

static size_t find_build_id(const char *notes, size_t size, const uint8_t **id)
{
	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t contents = at + sizeof(*note) + (note->n_namesz + 3UL) / 4 * 4;

		at = contents + (note->n_descsz + 3UL) / 4 * 4;
		if (at <= size && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    !memcmp(note + 1, "GNU", 4)) {
			*id = (const uint8_t *)notes + contents;
			return note->n_descsz;
		}
	}
	return 0;
}

size_t unwind_build_id(const struct code_object *object, const uint8_t **id)
{
	const ElfW(Ehdr) *header = object->start;
	const ElfW(Phdr) * segments;
	size_t size = 0;

	if ((uintptr_t)header % SMALLEST_PAGE || !is_readable((uintptr_t)header) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(*segments) > SMALLEST_PAGE)
		return 0;
	segments = (const void *)((const char *)header + header->e_phoff);
	for (int i = 0; !size && i < header->e_phnum; i++) {
		uintptr_t notes = object->bias + segments[i].p_vaddr;

		if (segments[i].p_type == PT_NOTE && is_readable(notes))
			size = find_build_id((const char *)notes, segments[i].p_memsz, id);
	}
	return size;
}

/* Both machines are little-endian. */
static uint32_t take(const uint8_t **at, size_t size)
{
	uint32_t value = 0;

	memcpy(&value, *at, size);
	*at += size;
	return value;
}

static uint64_t take_leb128(const uint8_t **at, bool is_signed)
{
	uint64_t value = 0;
	unsigned int shift = 0;
	uint8_t byte;

	do {
		byte = *(*at)++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 63);
	return is_signed && byte & 0x40 ? value | ~0ULL << shift : value;
}

static void save_at(struct frame_program *program, uint64_t number, const uint8_t **at)
{
	int64_t offset = (int64_t)take_leb128(at, false) * program->data_unit;

	if (number == FP)
		program->rule.fp = offset;
	else if (number == RA)
		program->rule.ra = offset;
}

static void restore(struct frame_program *program, uint64_t number)
{
	if (number == FP)
		program->rule.fp = program->initial.fp;
	else if (number == RA)
		program->rule.ra = program->initial.ra;
}

/* Runs instructions until they have passed the wanted address. */
static bool run(struct frame_program *program, const uint8_t *at, const uint8_t *end)
{
	while (at < end && program->location <= program->wanted) {
		uint8_t byte = *at++, operand = byte & 0x3f;

		switch (byte & 0xc0 ?: byte) {
		case CFA_ADVANCE_LOC:
			program->location += operand * program->code_unit;
			break;
		case CFA_ADVANCE_LOC1:
		case CFA_ADVANCE_LOC2:
		case CFA_ADVANCE_LOC4:
			program->location +=
				take(&at, 1 << (byte - CFA_ADVANCE_LOC1)) * program->code_unit;
			break;
		case CFA_OFFSET:
			save_at(program, operand, &at);
			break;
		case CFA_OFFSET_EXTENDED:
			save_at(program, take_leb128(&at, false), &at);
			break;
		case CFA_RESTORE:
			restore(program, operand);
			break;
		case CFA_RESTORE_EXTENDED:
			restore(program, take_leb128(&at, false));
			break;
		case CFA_REMEMBER_STATE:
		case CFA_RESTORE_STATE:
			if (program->remembers == (byte == CFA_REMEMBER_STATE))
				return false;
			if (program->remembers)
				program->rule = program->remembered;
			program->remembered = program->rule;
			program->remembers = !program->remembers;
			break;
		case CFA_DEF_CFA:
			program->rule.cfa_register = take_leb128(&at, false);
			program->rule.cfa_offset = take_leb128(&at, false);
			break;
		case CFA_DEF_CFA_REGISTER:
			program->rule.cfa_register = take_leb128(&at, false);
			break;
		case CFA_DEF_CFA_OFFSET:
			program->rule.cfa_offset = take_leb128(&at, false);
			break;
		case CFA_GNU_ARGS_SIZE:
			take_leb128(&at, false);
			break;
		case CFA_NOP:
		case CFA_NEGATE_RA_STATE:
			break;
		default:
			return false;
		}
	}
	return true;
}

/* Runs a CIE, the part that the functions of a file share. */
static bool run_common_part(struct frame_program *program, const uint8_t *at)
{
	uint32_t length = take(&at, 4);
	const uint8_t *end = at + length, *instructions;
	const char *letters;

	if (take(&at, 4) || take(&at, 1) != 1)
		return false;
	letters = (const char *)at;
	at += strlen(letters) + 1;
	if (strcmp(letters, "zR") != 0 && strcmp(letters, "zPLR") != 0)
		return false;
	program->code_unit = take_leb128(&at, false);
	program->data_unit = (int64_t)take_leb128(&at, true);
	if (take(&at, 1) != RA)
		return false;
	length = take_leb128(&at, false);
	instructions = at + length;
	/* The last letter, R, stands for the encoding of the functions' addresses. */
	return instructions[-1] == PCREL_SDATA4 && run(program, instructions, end);
}

/* The FDE of the last function that begins at or before the address, from the sorted index. */
static const uint8_t *find_function(const uint8_t *index, uintptr_t address)
{
	const struct {
		int32_t start, description;
	} *table = (const void *)(index + 12);
	const uint8_t *at = index + 8;
	uint32_t low = 0, high;

	if (index[0] != 1 || index[1] != PCREL_SDATA4 || index[2] != UDATA4 ||
	    index[3] != DATAREL_SDATA4)
		return NULL;
	for (high = take(&at, 4); low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if ((uintptr_t)index + table[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index + table[low - 1].description : NULL;
}

static bool find_rule(const struct code_object *object, uintptr_t address, struct frame_rule *rule)
{
	const uint8_t *at =
		object->frame_index ? find_function(object->frame_index, address) : NULL;
	struct frame_program program = { .wanted = address };
	const uint8_t *end, *common;
	uint32_t length;

	if (!at || (length = take(&at, 4)) == UINT32_MAX)
		return false;
	end = at + length;
	common = at;
	common -= take(&at, 4);
	program.location = (uintptr_t)at;
	program.location += (int32_t)take(&at, 4);
	if (address - program.location >= take(&at, 4) || !run_common_part(&program, common))
		return false;
	length = take_leb128(&at, false);
	program.initial = program.rule;
	if (!run(&program, at + length, end))
		return false;
	*rule = program.rule;
	return true;
}

__attribute__((no_sanitize("address", "thread"))) static bool
load(struct registers *registers, uintptr_t address, uintptr_t *value)
{
	if (address % sizeof(*value) || address < registers->sp ||
	    (address / SMALLEST_PAGE != registers->readable_page && !is_readable(address)))
		return false;
	registers->readable_page = address / SMALLEST_PAGE;
	*value = *(const uintptr_t *)address;
	return true;
}

static bool step(struct registers *registers, const struct code_object *object, uintptr_t address)
{
	struct frame_rule rule;
	uintptr_t cfa;

	if (!find_rule(object, address, &rule) || !rule.ra ||
	    (rule.cfa_register != SP && rule.cfa_register != FP))
		return false;
	cfa = (rule.cfa_register == SP ? registers->sp : registers->fp) + rule.cfa_offset;
	if (cfa <= registers->sp || cfa - registers->sp > MAX_FRAME_SIZE ||
	    !load(registers, cfa + rule.ra, &registers->pc) ||
	    (rule.fp && !load(registers, cfa + rule.fp, &registers->fp)))
		return false;
	registers->pc &= ADDRESS_MASK;
	registers->sp = cfa;
	return true;
}

NOINLINE void unwind(bool (*visit)(void *data, const struct code_object *object, uintptr_t address),
		     void *data)
{
	struct registers registers = {};
	struct code_object object;

#if defined(__x86_64__)
	__asm__ volatile("mov %%rbp, %0; mov %%rsp, %1; lea 0(%%rip), %2"
			 : "=a"(registers.fp), "=c"(registers.sp), "=d"(registers.pc));
#elif defined(__aarch64__)
	/* The clobber has the return address saved by now. */
	__asm__ volatile("mov %0, x29; mov %1, sp; adr %2, . + 4"
			 : "=r"(registers.fp), "=r"(registers.sp), "=r"(registers.pc)
			 :
			 : "x30");
#endif
	/* Each address follows its instruction, which may be the last of its function. */
	while (unwind_find_object(registers.pc - 1, &object) &&
	       visit(data, &object, registers.pc) && step(&registers, &object, registers.pc - 1))
		;
}
