// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* address-mismatch and gid-stale: where the two ends send their packets. */
#include "analyze/rules/checks/port_down.h"
#include "analyze/rules/stalls.h"

enum mismatch {
	MISMATCH_NONE,
	MISMATCH_QP_NUM,
	MISMATCH_LID,
	MISMATCH_GID,
	MISMATCH_VERSION,
};

static enum mismatch find_mismatch(const struct qp *from, const struct qp *to)
{
	const struct ev_local *ours = &from->pub.local, *theirs = &to->pub.local;
	const struct ev_av *av = &from->pub.attr.av;

	if (!qp_has(from, IBV_QP_AV) || !qp_has(from, IBV_QP_DEST_QPN))
		return MISMATCH_NONE;
	if (from->pub.attr.dest_qp_num != to->pub.qp_num)
		return MISMATCH_QP_NUM;
	if (lid_leads_to(av, to) == VERDICT_NO)
		return MISMATCH_LID;
	/* A connected QP takes packets only for the one GID that it sends from. */
	if (av->is_global && gid_is_known(&theirs->sgid) && !gid_equal(&av->dgid, &theirs->sgid))
		return MISMATCH_GID;
	if (ours->gid_type >= EV_GID_ROCE_V1 && theirs->gid_type >= EV_GID_ROCE_V1 &&
	    ours->gid_type != theirs->gid_type)
		return MISMATCH_VERSION;
	return MISMATCH_NONE;
}

static struct phrase name_of(const struct qp *qp, const struct qp *subject, bool capital)
{
	if (qp == subject)
		return phrase("%chis QP", capital ? 'T' : 't');
	return phrase("%che peer, %s,", capital ? 'T' : 't', phrase_qp(qp).text);
}

/* `subject` is the QP that the finding is about: one of the two. */
static void tell_mismatch(struct diagnosis *d, const struct qp *from, const struct qp *to,
			  const struct qp *subject)
{
	const struct model_qp_attr *attr = &from->pub.attr;
	struct phrase sender = name_of(from, subject, true), receiver = name_of(to, subject, false);

	/* Of two RoCE versions, neither is the wrong one. */
	if (find_mismatch(from, to) != MISMATCH_VERSION) {
		finding_blame_qp(d, from);
		finding_follows(d, from->process, EV_MODIFY_QP, from->entered[IBV_QPS_RTR]);
	}
	switch (find_mismatch(from, to)) {
	case MISMATCH_QP_NUM:
		finding_say(d,
			    "%s sends to QP %u (dest_qp_num), but %s which sends to it, is QP %u.",
			    sender.text, attr->dest_qp_num,
			    to == subject ?
				    "this one," :
				    phrase("the peer (%s),", phrase_process(to->process).text).text,
			    to->pub.qp_num);
		finding_advise(d, "Check how the QP numbers are exchanged, and that each QP is "
				  "connected to the one that is connected to it.");
		break;
	case MISMATCH_LID:
		finding_say(d, "%s sends to LID %u, but %s has LID %u.", sender.text, attr->av.dlid,
			    receiver.text, qp_lid(to));
		finding_advise(d,
			       "Set ah_attr.dlid to the LID of the port that the other QP uses.");
		break;
	case MISMATCH_GID:
		finding_say(d, "%s sends to GID %s, but %s has GID %s (index %u).", sender.text,
			    phrase_gid(&attr->av.dgid).text, receiver.text,
			    phrase_gid(&to->pub.local.sgid).text, to->pub.attr.av.sgid_index);
		finding_advise(d, "Set grh.dgid to the GID at the other end's own sgid_index.");
		break;
	default:
		finding_say(d,
			    "%s uses RoCE v%d (GID index %u), but %s uses RoCE v%d (GID index %u).",
			    sender.text, from->pub.local.gid_type - EV_GID_IB, attr->av.sgid_index,
			    receiver.text, to->pub.local.gid_type - EV_GID_IB,
			    to->pub.attr.av.sgid_index);
		finding_advise(d, "Choose GID indexes of the same RoCE version at both ends.");
	}
}

/* What the port's table held at an index when it was last listed, or NULL. */
static const struct ev_gid *listed_gid(const struct port *port, uint32_t index)
{
	if (port)
		array_for_each(&port->gids, entry)
			if (entry->index == index)
				return entry;
	return NULL;
}

/* Whether the QP was set up with an index that no longer held the GID by which its peer knows it.
 */
static bool has_reused_index(const struct qp *qp)
{
	const struct ev_gid *listed = listed_gid(qp_port(qp), qp->pub.attr.av.sgid_index);

	return qp->peer && listed && find_mismatch(qp->peer, qp) == MISMATCH_GID &&
	       gid_equal(&listed->gid, &qp->peer->pub.attr.av.dgid);
}

static bool is_mismatched(const struct qp *qp)
{
	return qp->peer && !qp->datagram && qp_has(qp, IBV_QP_AV) && !has_reused_index(qp) &&
	       !has_reused_index(qp->peer) &&
	       (find_mismatch(qp, qp->peer) || find_mismatch(qp->peer, qp));
}

static void tell_mismatches(struct diagnosis *d, const struct qp *qp)
{
	if (find_mismatch(qp, qp->peer))
		tell_mismatch(d, qp, qp->peer, qp);
	else
		tell_mismatch(d, qp->peer, qp, qp);
	if (control_is_lost(qp->process) || control_is_lost(qp->peer->process))
		finding_doubt(d, "events were lost, and the true peer may be among them");
}

static bool explain_mismatch(struct diagnosis *d, const struct incident *incident)
{
	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR) || incident->qp->pub.sends.completed ||
	    !is_mismatched(incident->qp))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	tell_mismatches(d, incident->qp);
	return true;
}

static void inspect_mismatch(struct diagnosis *d, const struct qp *qp)
{
	const struct qp *peer = qp->peer;
	bool dropped, stalled;

	if (!is_mismatched(qp) || !qp_partner(qp) || !find_mismatch(qp, peer))
		return;
	/* Requests that succeed show that the two were only taken for each other's peers. */
	if (qp_is_reliable(qp) && (qp->pub.sends.completed || peer->pub.sends.completed) &&
	    find_mismatch(qp, peer) == MISMATCH_QP_NUM)
		return;
	dropped = !qp_is_reliable(qp) && qp->messages_sent && !peer->pub.recvs.completed &&
		  model_qp_completions_known(&peer->pub) && !peer->process->losses.any.end &&
		  !process_is_silent(peer->process, qp->first_post);
	stalled = !qp->pub.sends.completed && qp_stuck_send(qp) && qp_is_stalled(qp);
	finding_of_qp(d, dropped || stalled ? SEVERITY_ERROR : SEVERITY_WARNING, qp,
		      qp_connected_at(qp), "the two ends' addresses disagree");
	tell_mismatches(d, qp);
	if (stalled)
		say_stall(d, qp);
	else
		finding_say(d, dropped ? "None of its messages was received." :
					 "No request is known to have failed for it.");
}

/* The GID that is now at the QP's index, if it differs from the one that it was connected with. */
static const struct ev_address *new_gid(const struct qp *qp)
{
	const struct path_after_error *path = qp_path_after_error(qp);
	const struct ev_address *old = &qp->pub.local.sgid;
	const struct port *port = qp_port(qp);

	if (!qp_has(qp, IBV_QP_AV) || !gid_is_known(old))
		return NULL;
	/* With the port's state unknown too, the query failed. */
	if (path->known && (gid_is_known(&path->local.sgid) || path->local.port_state))
		return gid_equal(&path->local.sgid, old) &&
				       path->local.gid_type == qp->pub.local.gid_type ?
			       NULL :
			       &path->local.sgid;
	if (port && port->gids_changed > qp->entered[IBV_QPS_RTR] &&
	    port->gids_changed < qp_last_seen(qp))
		array_for_each(&port->gids, entry)
			if (entry->index == qp->pub.attr.av.sgid_index &&
			    !gid_equal(&entry->gid, old))
				return &entry->gid;
	return NULL;
}

/* The table is listed again after a failure. This is the other entry that has `old`, or NULL. */
static const struct ev_gid *moved_gid(const struct port *port, const struct ev_gid *old)
{
	const struct ev_gid *found = NULL;

	if (port)
		array_for_each(&port->gids, entry)
			if (entry->index != old->index && entry->gid_type == old->gid_type &&
			    gid_equal(&entry->gid, &old->gid))
				found = entry;
	return found;
}

static void say_moved(struct diagnosis *d, const struct port *port, const struct ev_gid *old)
{
	if (moved_gid(port, old))
		finding_say(d, "The address has another index now: %u.",
			    moved_gid(port, old)->index);
}

static bool is_stale(const struct qp *qp)
{
	return qp && (new_gid(qp) || has_reused_index(qp));
}

static void tell_stale(struct diagnosis *d, const struct qp *qp, const struct qp *subject)
{
	const struct ev_address *gid = new_gid(qp);
	const struct ev_gid old = { .gid = qp->pub.local.sgid,
				    .index = qp->pub.attr.av.sgid_index,
				    .gid_type = qp->pub.local.gid_type };
	struct phrase now;

	if (!gid) {
		finding_say(d,
			    "%s was set up with GID index %u, which had held %s, where its peer "
			    "sends, but by then held %s.",
			    name_of(qp, subject, true).text, old.index,
			    phrase_gid(&qp->peer->pub.attr.av.dgid).text,
			    phrase_gid(&old.gid).text);
		return;
	}
	now = phrase("holds %s", phrase_gid(gid).text);
	if (!gid_is_known(gid))
		now = phrase("is empty");
	else if (gid_equal(gid, &qp->pub.local.sgid))
		now = phrase("is of another RoCE version");
	finding_say(d, "%s was connected with GID %s at index %u, and that entry now %s.",
		    name_of(qp, subject, true).text, phrase_gid(&qp->pub.local.sgid).text,
		    qp->pub.attr.av.sgid_index, now.text);
	say_moved(d, qp_port(qp), &old);
}

static void advise_stale(struct diagnosis *d)
{
	finding_advise(
		d,
		"Find what changed the interface's addresses or took it down (DHCP, a "
		"network manager, a link flap), and after IBV_EVENT_GID_CHANGE look the index up "
		"again and reconnect.");
}

/* The entry that a failed call named, if it had held a GID and was empty by then; or NULL. */
static const struct ev_gid *emptied_gid(const struct incident *incident, const struct port **port)
{
	const struct ev_modify_qp *modify = incident_modify(incident);
	const struct ev_av *av = modify ? &modify->attr.av : &incident->event.as.create_ah.ah.av;
	const struct ev_gid *old;

	if (modify ? !modify_has_empty_gid(modify) :
		     incident->event.type != EV_CREATE_AH || !av->is_global)
		return NULL;
	*port = device_port(incident->device, av->ah_port_num);
	old = listed_gid(*port, av->sgid_index);
	/* Of an AH's entry, only its GID's turning up elsewhere shows that. */
	return old && (modify || moved_gid(*port, old)) ? old : NULL;
}

static bool named_same_gid(const struct incident *first, const struct incident *later)
{
	const struct port *port;
	const struct ev_gid *a = emptied_gid(first, &port), *b = emptied_gid(later, &port);

	return a && b && a->port == b->port && a->index == b->index && gid_equal(&a->gid, &b->gid);
}

static bool explain_call(struct diagnosis *d, const struct incident *incident)
{
	const struct port *port;
	const struct ev_gid *old = emptied_gid(incident, &port);

	if (!old)
		return false;
	if (diagnosis_recall(d, incident))
		return true;
	finding_of_incident(d, call_severity(incident), incident, NULL);
	finding_say(d,
		    "It named GID index %u of port %u, which had held %s. That index is empty now.",
		    old->index, old->port, phrase_gid(&old->gid).text);
	say_moved(d, port, old);
	say_retries(d, incident);
	if (!cover_calls(d, incident, named_same_gid))
		blame_caller(d, incident);
	finding_follows(d, incident->device->process, EV_ASYNC_EVENT, port->gid_event);
	advise_stale(d);
	return true;
}

static bool explain_stale(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp, *stale;

	if (incident->event.type != EV_COMPLETION)
		return explain_call(d, incident);
	if (!incident_fits_dead_path(incident) || diagnosis_has_cause(d, qp))
		return false;
	stale = is_stale(qp) || !incident_is_unanswered(incident) ? qp : qp->peer;
	if (!is_stale(stale))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	tell_stale(d, stale, qp);
	advise_stale(d);
	return true;
}

static void inspect_stale(struct diagnosis *d, const struct qp *qp)
{
	bool stalled;

	if (!is_stale(qp) || diagnosis_has_cause(d, qp))
		return;
	stalled = qp_is_stalled(qp);
	finding_of_qp(d, stalled ? SEVERITY_ERROR : SEVERITY_WARNING, qp, qp_last_seen(qp),
		      "its GID changed while connected");
	tell_stale(d, qp, qp);
	if (stalled)
		say_stall(d, qp);
	advise_stale(d);
}

/* The table changed, and nothing shows whether this QP's entry did. */
static bool may_be_stale(const struct qp *qp, const struct incident *incident)
{
	const struct port *port = qp ? qp_port(qp) : NULL;

	return port && qp->pub.attr.av.is_global && !qp_path_after_error(qp)->known &&
	       port->gid_event > qp->entered[IBV_QPS_RTR] && port->gid_event < qp_last_seen(qp) &&
	       port->gid_event > incident->last_success;
}

static bool presume_stale(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp, *stale;

	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR))
		return false;
	stale = may_be_stale(qp, incident) ? qp : qp->peer;
	if (!may_be_stale(stale, incident))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d,
		    "%s got IBV_EVENT_GID_CHANGE for its port, and nothing succeeded afterwards.",
		    name_of(stale, qp, true).text);
	finding_follows(d, stale->process, EV_ASYNC_EVENT, qp_port(stale)->gid_event);
	finding_doubt(d, "the trace does not show which entry of the GID table changed");
	advise_stale(d);
	return true;
}

const struct rule address_mismatch_rule = {
	.name = "address-mismatch",
	.explain = explain_mismatch,
	.inspect = inspect_mismatch,
};

const struct rule gid_stale_rule = {
	.name = "gid-stale",
	.explain = explain_stale,
	.inspect = inspect_stale,
	.presume = presume_stale,
};
