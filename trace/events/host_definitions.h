/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Events that `ibvtrace record` adds about the machine, as ibv_host:*. See definitions.h. */
#pragma once

/* clang-format off */

/* The recorder saw a traced process end. `status` is wait()'s, or -1 if it is not known. */
#define EV_LAYOUT_process_end(F, G) F(U32, process) F(S32, status)

/* One sample of one counter, raw, under perfquery's name. `dev` is empty for a remote port. */
#define EV_LAYOUT_port_counter(F, G) \
	F(X64, guid) F(U64, value) F(U16, lid) F(U8, port) F(U8, saturated) F(STRING, name) \
	F(STRING, counter)

/* `kind` is one of those of `ibvtrace links --diff --json`. */
#define EV_LAYOUT_link_change(F, G) \
	F(X64, guid) F(X64, peer_guid) F(U8, port) F(U8, peer_port) F(STRING, kind) F(STRING, name) \
	F(STRING, peer_name)

#define EV_HOST_LAYOUTS(X) X(process_end) X(port_counter) X(link_change)

#define EV_HOST_EVENTS(X) \
	X(PROCESS_END, process_end, process_end, HOST) \
	X(PORT_COUNTER, port_counter, port_counter, HOST) \
	X(LINK_CHANGE, link_change, link_change, HOST)

/* clang-format on */
