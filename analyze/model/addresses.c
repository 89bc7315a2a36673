// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/addresses.h"

#define SUBNET_PREFIX_SIZE 8

bool gid_equal(const struct ev_address *one, const struct ev_address *other)
{
	return !memcmp(one->raw, other->raw, sizeof(one->raw));
}

bool gid_is_known(const struct ev_address *gid)
{
	return !gid_equal(gid, &(struct ev_address){});
}

const struct port *qp_port(const struct qp *qp)
{
	const struct model_qp_attr *attr = &qp->pub.attr;

	return device_port(qp->device, attr->port_num ? attr->port_num : attr->av.ah_port_num);
}

uint16_t qp_lid(const struct qp *qp)
{
	const struct port *port = qp_port(qp);

	if (qp->pub.local.link_layer == IBV_LINK_LAYER_ETHERNET)
		return 0;
	return qp->pub.local.lid || !port ? qp->pub.local.lid : port->info.lid;
}

const struct ev_address *qp_gid(const struct qp *qp)
{
	const struct port *port = qp_port(qp);

	if (gid_is_known(&qp->pub.local.sgid))
		return &qp->pub.local.sgid;
	return port && port->gids.count ? &port->gids.items[0].gid : NULL;
}

uint8_t qp_port_mtu(const struct qp *qp)
{
	const struct port *port = qp_port(qp);

	return qp->pub.local.active_mtu || !port ? qp->pub.local.active_mtu : port->info.active_mtu;
}

enum verdict lid_leads_to(const struct ev_av *av, const struct qp *qp)
{
	const struct port *port = qp_port(qp);
	const struct ev_address *gid = qp_gid(qp);
	unsigned int lmc = port ? port->info.lmc & 7 : 0;

	if (!qp_lid(qp))
		return VERDICT_UNKNOWN;
	if (av->dlid >> lmc == qp_lid(qp) >> lmc)
		return VERDICT_YES;
	/* A packet that may leave the subnet goes to a router's LID. */
	if (av->is_global && av->hop_limit > 1 && gid && gid_equal(gid, &av->dgid) &&
	    memcmp(gid->raw, "\xfe\x80\0\0\0\0\0\0", SUBNET_PREFIX_SIZE) != 0)
		return VERDICT_UNKNOWN;
	return VERDICT_NO;
}

enum verdict gid_leads_to(const struct ev_av *av, const struct qp *qp)
{
	const struct ev_address *gid = qp_gid(qp);
	const struct port *port = qp_port(qp);

	if (!av->is_global || !gid)
		return VERDICT_UNKNOWN;
	if (gid_equal(gid, &av->dgid))
		return VERDICT_YES;
	if (port)
		array_for_each(&port->gids, entry)
			if (gid_equal(&entry->gid, &av->dgid))
				return VERDICT_YES;
	return VERDICT_NO;
}

enum verdict av_leads_to(const struct ev_av *av, const struct qp *qp)
{
	enum verdict lid = lid_leads_to(av, qp), gid = gid_leads_to(av, qp);

	if (lid == VERDICT_NO || gid == VERDICT_NO)
		return VERDICT_NO;
	return lid > gid ? lid : gid;
}
