/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whether an address leads to a QP. */
#pragma once

#include "analyze/model/state.h"

enum verdict {
	VERDICT_NO,
	VERDICT_UNKNOWN,
	VERDICT_YES,
};

bool gid_is_known(const struct ev_address *gid);
bool gid_equal(const struct ev_address *one, const struct ev_address *other);

/* The QP's port, or NULL. */
const struct port *qp_port(const struct qp *qp);

/* 0 if it has none or that is not known. */
uint16_t qp_lid(const struct qp *qp);

/* The GID that it sends from; failing that its port's first; or NULL. */
const struct ev_address *qp_gid(const struct qp *qp);

/* Its port's active MTU as an enum ibv_mtu, or 0. */
uint8_t qp_port_mtu(const struct qp *qp);

enum verdict lid_leads_to(const struct ev_av *av, const struct qp *qp);
/* Any GID of the QP's port will do. */
enum verdict gid_leads_to(const struct ev_av *av, const struct qp *qp);
/* Both together. */
enum verdict av_leads_to(const struct ev_av *av, const struct qp *qp);

/* PSNs have 24 bits, and devices ignore the rest. */
static inline uint32_t psn_of(uint32_t value)
{
	return value & 0xffffff;
}
