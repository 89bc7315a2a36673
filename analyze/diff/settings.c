// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/diff/settings.h"

#include <inttypes.h>

#include "analyze/rules/evidence.h"
#include "util/units.h"

const struct setting_info setting_infos[SETTINGS] = {
	[SETTING_OPCODE] = { "opcode", "usual opcode", SHOW_TEXT, { 3, 2, .memory = true } },
	[SETTING_QP_TYPE] = { "qp_type", "QP type", SHOW_TEXT, { 3, 2 } },
	[SETTING_PATH_MTU] = { "path_mtu", "path MTU", SHOW_NUMBER, { 3, 3 } },
	[SETTING_SEND_DEPTH] = { "max_send_wr", "send queue depth", SHOW_NUMBER, { 3, 2 } },
	[SETTING_RECV_DEPTH] = { "max_recv_wr", "receive queue depth", SHOW_NUMBER, { 2, 2 } },
	[SETTING_SRQ_DEPTH] = { "srq_max_wr", "SRQ depth", SHOW_NUMBER, { 2, 2 } },
	[SETTING_CQ_SIZE] = { "cqe", "CQ size", SHOW_NUMBER, { 1, 2 } },
	[SETTING_CQ_CHANNEL] = { "cq_channel", "completion channel", SHOW_YES_NO, { 3, 1 } },
	[SETTING_INLINE] = { "max_inline_data", "inline size", SHOW_NUMBER, { 2, 2 } },
	[SETTING_SEND_SGES] = { "max_send_sge", "SGEs in a send", SHOW_NUMBER, { 1, 2 } },
	[SETTING_SIGNAL_ALL] = { "sq_sig_all", "signalling of all sends", SHOW_YES_NO, { 2, 2 } },
	[SETTING_READS] = { "max_rd_atomic", "max_rd_atomic", SHOW_NUMBER, { 2, 3 } },
	[SETTING_PEER_READS] = { "max_dest_rd_atomic",
				 "max_dest_rd_atomic",
				 SHOW_NUMBER,
				 { 2, 3 } },
	[SETTING_ACCESS] = { "qp_access_flags",
			     "QP access flags",
			     SHOW_HEX,
			     { 0, 3, .memory = true } },
	[SETTING_TIMEOUT] = { "timeout", "ACK timeout", SHOW_NUMBER, { 1, 3 } },
	[SETTING_RETRIES] = { "retry_cnt", "retry_cnt", SHOW_NUMBER, { 0, 3 } },
	[SETTING_RNR_RETRIES] = { "rnr_retry", "rnr_retry", SHOW_NUMBER, { 0, 3 } },
	[SETTING_RNR_TIMER] = { "min_rnr_timer", "min_rnr_timer", SHOW_NUMBER, { 2, 3 } },
	[SETTING_DEVICE] = { "device", "device", SHOW_TEXT, { 3, 3 } },
	[SETTING_PORT] = { "port", "port", SHOW_NUMBER, { 3, 3 } },
	[SETTING_GID_INDEX] = { "gid_index", "GID index", SHOW_NUMBER, { 2, 3 } },
	[SETTING_GID_TYPE] = { "gid_type", "GID type", SHOW_TEXT, { 2, 3 } },
	[SETTING_GID] = { "gid", "GID", SHOW_TEXT, { 1, 2 }, .varies = true },
	[SETTING_PKEY_INDEX] = { "pkey_index", "P_Key index", SHOW_NUMBER, { 1, 3 } },
	[SETTING_SERVICE_LEVEL] = { "sl", "service level", SHOW_NUMBER, { 2, 2 } },
	[SETTING_TRAFFIC_CLASS] = { "traffic_class", "traffic class", SHOW_NUMBER, { 2, 2 } },
	[SETTING_PORT_MTU] = { "active_mtu", "port MTU", SHOW_NUMBER, { 2, 3 } },
	[SETTING_LINK_LAYER] = { "link_layer", "link layer", SHOW_TEXT, { 3, 3 } },
	[SETTING_LINK_WIDTH] = { "link_width", "link width", SHOW_TEXT, { 3, 1 } },
	[SETTING_LINK_SPEED] = { "link_speed", "link speed", SHOW_TEXT, { 3, 1 } },
	[SETTING_PROVIDER] = { "provider", "provider", SHOW_TEXT, { 2, 2 } },
	[SETTING_PART] = { "vendor_part_id", "adapter model", SHOW_NUMBER, { 2, 2 } },
	[SETTING_FIRMWARE] = { "firmware", "firmware", SHOW_TEXT, { 2, 2 } },
	[SETTING_MEMLOCK] = { "memlock_limit", "memlock limit", SHOW_BYTES, { 1, 3 } },
	[SETTING_PROGRAM] = { "program", "program", SHOW_TEXT, { 1, 1, .memory = true } },
	[SETTING_HOST] = { "host", "host", SHOW_TEXT, { 1, 1 }, .varies = true },
};

struct settings_gatherer {
	struct settings *settings;
	struct map *texts;
	bool failed;
	/* What the previous QP had. Most of a process's are alike, and texts are slow to add. */
	const struct device *device;
	uint8_t port;
	struct ev_local local;
};

static void add_value(struct setting_values *set, uint64_t value)
{
	unsigned int at = 0;

	while (at < set->count && set->values[at] < value)
		at++;
	if (at < set->count && set->values[at] == value)
		return;
	if (set->count == SETTING_VALUES)
		set->more = true;
	else
		set->count++;
	for (unsigned int i = set->count - 1; i > at; i--)
		set->values[i] = set->values[i - 1];
	if (at < set->count)
		set->values[at] = value;
}

static void add(struct settings_gatherer *g, enum setting setting, bool known, uint64_t value)
{
	if (known)
		add_value(&g->settings->of[setting], value);
}

static void add_text(struct settings_gatherer *g, enum setting setting, const char *text)
{
	uint64_t hash;
	char *copy;

	if (!text || !text[0])
		return;
	hash = map_hash_text(text);
	add(g, setting, true, hash);
	if (map_get(g->texts, MAP_KEY(0, hash)))
		return;
	copy = strdup(text);
	if (!copy || !map_put(g->texts, MAP_KEY(0, hash), copy)) {
		free(copy);
		g->failed = true;
	}
}

static void add_device(struct settings_gatherer *g, const struct model_device *device)
{
	add_text(g, SETTING_DEVICE, device->name);
	add_text(g, SETTING_PROVIDER, device->provider);
	add_text(g, SETTING_FIRMWARE, device->limits.fw_ver);
	add(g, SETTING_PART, device->described, device->limits.vendor_part_id);
}

static void add_port(struct settings_gatherer *g, const struct port *port)
{
	/* By the bit that is set in ibv_port_attr's active_width and active_speed. */
	static const char *const widths[9] = { NULL, "1x", "4x", "8x", "12x", "2x" };
	static const char *const speeds[9] = { NULL,  "SDR", "DDR", "QDR", "FDR10",
					       "FDR", "EDR", "HDR", "NDR" };
	static const char *const layers[] = { NULL, "InfiniBand", "Ethernet" };

	if (!port)
		return;
	add(g, SETTING_PORT_MTU, port->info.active_mtu, mtu_bytes(port->info.active_mtu));
	add_text(g, SETTING_LINK_WIDTH, widths[ffs(port->info.active_width)]);
	add_text(g, SETTING_LINK_SPEED, speeds[ffs(port->info.active_speed)]);
	if (port->info.link_layer < ARRAY_SIZE(layers))
		add_text(g, SETTING_LINK_LAYER, layers[port->info.link_layer]);
}

static void add_path(struct settings_gatherer *g, const struct qp *qp)
{
	static const char *const gid_types[] = {
		[EV_GID_IB] = "IB", [EV_GID_ROCE_V1] = "RoCE v1", [EV_GID_ROCE_V2] = "RoCE v2"
	};
	static const struct ev_address none;
	const struct model_qp_attr *attr = &qp->pub.attr;
	const struct ev_local *local = &qp->pub.local;
	bool routed = qp_has(qp, IBV_QP_AV), global = routed && attr->av.is_global;

	if (!g->device || qp->device != g->device || attr->port_num != g->port) {
		add_device(g, &qp->device->pub);
		add_port(g, device_port(qp->device, attr->port_num));
	}
	g->device = qp->device;
	g->port = attr->port_num;
	add(g, SETTING_PORT, qp_has(qp, IBV_QP_PORT), attr->port_num);
	add(g, SETTING_PKEY_INDEX, qp_has(qp, IBV_QP_PKEY_INDEX), attr->pkey_index);
	add(g, SETTING_PATH_MTU, qp_has(qp, IBV_QP_PATH_MTU), mtu_bytes(attr->path_mtu));
	add(g, SETTING_SERVICE_LEVEL, routed, attr->av.sl);
	add(g, SETTING_TRAFFIC_CLASS, global, attr->av.traffic_class);
	add(g, SETTING_GID_INDEX, routed, global ? attr->av.sgid_index : UINT64_MAX);
	if (!global || (local->gid_type == g->local.gid_type &&
			!memcmp(&local->sgid, &g->local.sgid, sizeof(none))))
		return;
	g->local = *local;
	if (memcmp(&local->sgid, &none, sizeof(none)) != 0)
		add_text(g, SETTING_GID, phrase_gid(&local->sgid).text);
	if (local->gid_type < ARRAY_SIZE(gid_types))
		add_text(g, SETTING_GID_TYPE, gid_types[local->gid_type]);
}

static void add_cq(struct settings_gatherer *g, const struct cq *cq)
{
	if (!cq || !cq->info.cqe)
		return;
	add(g, SETTING_CQ_SIZE, true, (uint32_t)(cq->info.asked_cqe ?: cq->info.cqe));
	add(g, SETTING_CQ_CHANNEL, true, cq->info.has_channel);
}

static void add_qp(struct settings_gatherer *g, const struct qp *qp)
{
	const struct ev_qp *info = &qp->pub.info;
	const struct model_qp_attr *attr = &qp->pub.attr;
	/* A device rounds up, which would hide a change, or make one of another device. */
	const struct ev_caps *caps = info->asked.max_send_wr ? &info->asked : &info->cap;

	add_text(g, SETTING_QP_TYPE, model_qp_type_name(&qp->pub));
	add(g, SETTING_SEND_DEPTH, true, caps->max_send_wr);
	add(g, SETTING_RECV_DEPTH, !qp->srq, caps->max_recv_wr);
	add(g, SETTING_SRQ_DEPTH, !qp->srq || qp->srq->max_wr,
	    qp->srq ? qp->srq->max_wr : UINT64_MAX);
	add(g, SETTING_INLINE, true, caps->max_inline_data);
	add(g, SETTING_SEND_SGES, true, caps->max_send_sge);
	add(g, SETTING_SIGNAL_ALL, true, info->sq_sig_all);
	add_cq(g, qp->send_cq);
	add_cq(g, qp->recv_cq);
	add(g, SETTING_READS, qp_has(qp, IBV_QP_MAX_QP_RD_ATOMIC), attr->max_rd_atomic);
	add(g, SETTING_PEER_READS, qp_has(qp, IBV_QP_MAX_DEST_RD_ATOMIC), attr->max_dest_rd_atomic);
	add(g, SETTING_ACCESS, qp_has(qp, IBV_QP_ACCESS_FLAGS), attr->qp_access_flags);
	add(g, SETTING_TIMEOUT, qp_has(qp, IBV_QP_TIMEOUT), attr->timeout);
	add(g, SETTING_RETRIES, qp_has(qp, IBV_QP_RETRY_CNT), attr->retry_cnt);
	add(g, SETTING_RNR_RETRIES, qp_has(qp, IBV_QP_RNR_RETRY), attr->rnr_retry);
	add(g, SETTING_RNR_TIMER, qp_has(qp, IBV_QP_MIN_RNR_TIMER), attr->min_rnr_timer);
	add_path(g, qp);
}

bool settings_gather(struct settings *settings, struct map *texts, const struct process *process,
		     const char *opcode)
{
	struct settings_gatherer g = { settings, texts };

	add_text(&g, SETTING_OPCODE, opcode);
	add_text(&g, SETTING_PROGRAM, process->pub.comm);
	add_text(&g, SETTING_HOST, process->pub.host->name);
	add(&g, SETTING_MEMLOCK, process->memlock_limit, process->memlock_limit);
	array_for_each(&process->qps, qp)
		if ((*qp)->pub.described)
			add_qp(&g, *qp);
	/* Libraries open every device, so those count only for a process that made no QP. */
	array_for_each(&process->devices, device)
		if (!g.device && (*device)->pub.described)
			add_device(&g, &(*device)->pub);
	return !g.failed;
}

void settings_merge(struct settings *into, const struct settings *from)
{
	for (int setting = 0; setting < SETTINGS; setting++) {
		for (unsigned int i = 0; i < from->of[setting].count; i++)
			add_value(&into->of[setting], from->of[setting].values[i]);
		into->of[setting].more |= from->of[setting].more;
	}
}

bool setting_differs(const struct setting_values *one, const struct setting_values *other)
{
	return one->count && other->count &&
	       (one->count != other->count || one->more != other->more ||
		memcmp(one->values, other->values, one->count * sizeof(*one->values)) != 0);
}

static struct phrase value_text(enum setting setting, uint64_t value, const struct map *texts)
{
	switch (setting_infos[setting].show) {
	case SHOW_TEXT:
		return phrase("%.80s", (const char *)map_get(texts, MAP_KEY(0, value)));
	case SHOW_YES_NO:
		return phrase("%s", value ? "yes" : "no");
	case SHOW_HEX:
		return phrase("0x%" PRIx64, value);
	case SHOW_BYTES:
		return phrase("%s", value == UINT64_MAX ? "none" : format_bytes(value).text);
	default:
		return value == UINT64_MAX ? phrase("none") : phrase("%" PRIu64, value);
	}
}

struct phrase setting_text(enum setting setting, const struct setting_values *values,
			   const struct map *texts)
{
	struct phrase text = {};

	for (unsigned int i = 0; i < values->count; i++)
		text = phrase("%s%s%s", text.text, i ? " and " : "",
			      value_text(setting, values->values[i], texts).text);
	return values->more ? phrase("%s and more", text.text) : text;
}
