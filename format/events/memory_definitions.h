/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events about the program's code, and about the life of its memory. See definitions.h. */
#pragma once

/* clang-format off */

/*
 * One frame of a `caller`: a return address, as the file itself numbers it. `caller` and `file` are
 * hashes, which mean the same in every process. A path comes in pieces, each at its `path_at`.
 */
#define EV_LAYOUT_call_site(F, G) F(X64, caller) F(X64, file) F(X64, offset) F(U8, depth)
#define EV_LAYOUT_code_file(F, G) F(X64, file) F(U32, path_at) F(STRING, build_id) F(STRING, path)

/*
 * That much of a live MR's memory lost its pages, `late_ns` before the event. `function` is empty if
 * it was only found to be gone. `shared` pages may still be mapped elsewhere.
 */
#define EV_LAYOUT_mr_unmapped(F, G) \
	F(X64, addr) F(U64, length) F(U64, late_ns) F(X64, caller) F(U32, tid) F(U32, mr) \
	F(U8, shared) F(STRING, function)

/* The parent writes these two for its child. `call` is the name of the event that it would have. */
#define EV_LAYOUT_child_call(F, G) F(U64, late_ns) F(U32, child) F(U32, qp_num) F(STRING, call)
#define EV_LAYOUT_child_lost_page(F, G) F(U64, late_ns) F(U32, child) F(U32, mr)

/*
 * An SGE of a send that was posted `age_ns` ago, and has now completed, held other bytes `seen_ns`
 * after the post. `reposted`: that was seen at another post of it. `answered`: by then the process
 * had polled a receive or a read.
 */
#define EV_LAYOUT_buffer_changed(F, G) \
	F(X64, wr_id) F(X64, addr) F(U64, age_ns) F(U64, seen_ns) F(U32, qp_num) F(U32, length) \
	F(WR_OPCODE, opcode) F(U8, signalled) F(U8, reposted) F(U8, answered)

#define EV_MEMORY_LAYOUTS(X) \
	X(call_site) X(code_file) X(mr_unmapped) X(child_call) X(child_lost_page) X(buffer_changed)

#define EV_MEMORY_EVENTS(X) \
	X(CALL_SITE, call_site, call_site, STATE) \
	X(CODE_FILE, code_file, code_file, STATE) \
	X(MR_UNMAPPED, mr_unmapped, mr_unmapped, CONTROL) \
	X(CHILD_CALL, child_call, child_call, CONTROL) \
	X(CHILD_LOST_PAGE, child_lost_page, child_lost_page, CONTROL) \
	X(BUFFER_CHANGED, buffer_changed, buffer_changed, CONTROL)

/* clang-format on */
