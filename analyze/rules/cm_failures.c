// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/cm_failures.h"

#include <arpa/inet.h>
#include <sys/param.h>

#include "analyze/rules/diagnosis.h"

static struct map_key series_key(const struct cm_failure *failure)
{
	const struct ev_cm_id *info = &failure->info;
	/* A client's port is new each time, so a server goes by its address alone. */
	struct phrase kind = phrase(
		"%s %u %d %d", info->remote_addr[0] ? info->remote_addr : info->local_addr,
		info->remote_addr[0] && !info->listener ? info->remote_port : info->local_port,
		failure->ret ? (int)failure->type : EV_TYPES + info->event_type,
		failure->ret ?: info->status);

	return MAP_KEY(failure->id->process->pub.index, map_hash_text(kind.text));
}

void cm_for_each_series(struct diagnosis *d, const struct model *model,
			bool (*fits)(const struct cm_failure *failure),
			void (*judge)(struct diagnosis *d, const struct model *model,
				      const struct cm_series *series))
{
	struct map all = {};

	array_for_each(&model->cm.failures, failure) {
		struct cm_series *series;

		if (!fits(failure))
			continue;
		series = map_obtain(&all, series_key(failure), sizeof(*series));
		d->failed |= !series;
		if (series)
			*series = (struct cm_series){ failure, series->began ?: failure->time,
						      series->count + 1 };
	}
	array_for_each(&model->cm.failures, failure) {
		const struct cm_series *series =
			fits(failure) ? map_get(&all, series_key(failure)) : NULL;

		if (series && series->last == failure)
			judge(d, model, series);
	}
	map_clear(&all, free);
}

static bool is_ipv6(const char *address)
{
	return strchr(address, ':');
}

/*
 * Whether a connection stands in for the one that failed. It does if it was made later to the same
 * server, perhaps by the other address family. It also does if it runs the other way: when two
 * peers call each other at once, one of them is refused on purpose.
 */
static bool replaces(const struct traced_cm_id *id, const struct cm_failure *failure)
{
	const struct ev_cm_id *made = &id->info, *failed = &failure->info;
	bool same_host = !strcmp(made->remote_addr, failed->remote_addr);

	if (failed->listener)
		return same_host && (!made->listener || id->connected >= failure->time);
	if (made->listener)
		return same_host && failed->event_type == EV_CM_EVENT_REJECTED &&
		       failed->status == EV_CM_REJECT_CONSUMER &&
		       !(id->peer && failure->id->peer &&
			 id->peer->process != failure->id->peer->process);
	return id->connected >= failure->time &&
	       (made->remote_port == failed->remote_port || !failed->remote_port) &&
	       (same_host || is_ipv6(made->remote_addr) != is_ipv6(failed->remote_addr));
}

/* The connection that replaces it; failing that, the first that the process began afterwards. */
static const struct traced_cm_id *next_connection(const struct model *model,
						  const struct cm_failure *failure)
{
	const struct traced_cm_id *other = NULL;

	array_for_each(&model->cm.ids, slot) {
		const struct traced_cm_id *id = *slot;

		if (id->process != failure->id->process || !id->connected)
			continue;
		if (replaces(id, failure))
			return id;
		if (!other && id->asked > failure->time)
			other = id;
	}
	return other;
}

enum severity cm_finding(struct diagnosis *d, const struct model *model,
			 const struct cm_series *series, const char *summary)
{
	const struct cm_failure *failure = series->last;
	const struct process *process = failure->id->process;
	const struct traced_cm_id *next = next_connection(model, failure);
	enum severity severity = next || failure->info.listener ? SEVERITY_WARNING : SEVERITY_ERROR;

	/* Libraries resolve an address with no port only to learn which device leads there. */
	if ((next && replaces(next, failure)) ||
	    (!failure->info.remote_port && process->last_progress > failure->time))
		severity = SEVERITY_INFO;
	if (failure->id->qp && !failure->id->qp->datagram)
		finding_of_qp(d, severity, failure->id->qp, series->began, "%s", summary);
	else
		finding_of_host(d, severity, process->host, process, series->began, "%s", summary);
	if (series->count > 1)
		finding_say(d, "This happened %llu times in %s.", (unsigned long long)series->count,
			    phrase_span(failure->time - series->began).text);
	if (failure->type == EV_STATE_CM_ID)
		finding_say(d, "This happened before the recorded events begin.");
	if (next && next->info.listener)
		finding_say(d, "The process did accept a connection from %s.",
			    next->info.remote_addr);
	else if (next && next->connected >= failure->time)
		finding_say(d, "The process connected to %s %s later.", cm_remote(&next->info).text,
			    phrase_span(next->connected - failure->time).text);
	return severity;
}

static bool is_wildcard(const char *address)
{
	return !address[0] || !strcmp(address, "0.0.0.0") || !strcmp(address, "::");
}

static bool has_gid(const struct device *device, const struct ev_address *address)
{
	map_for_each(&device->ports, entry)
		array_for_each(&((const struct port *)entry->value)->gids, gid)
			if (gid_equal(&gid->gid, address))
				return true;
	return false;
}

/* The host that the trace shows to have the address which `client` called, or NULL. */
static const struct host *called_host(const struct model *model, const struct traced_cm_id *client)
{
	const char *address = client->info.remote_addr;
	struct ev_address gid;

	if (!strcmp(address, client->info.local_addr))
		return client->process->host;
	array_for_each(&model->cm.ids, id)
		if ((*id)->info.node_guid && !strcmp((*id)->info.local_addr, address))
			return (*id)->process->host;
	if (inet_pton(AF_INET6, phrase("%s%s", is_ipv6(address) ? "" : "::ffff:", address).text,
		      gid.raw) != 1)
		return NULL;
	array_for_each(&model->processes, process)
		array_for_each(&(*process)->devices, device)
			if (has_gid(*device, &gid))
				return (*process)->host;
	return NULL;
}

static int64_t closed_at(const struct traced_cm_id *id)
{
	return id->ended ?: id->process->pub.ended;
}

/* How near a listener comes to being the one that was called, the nearest last. */
enum nearness {
	UNRELATED,
	OTHER_PORT,
	OTHER_HOST,
	OTHER_ADDRESS,
	OTHER_SPACE,
	TOO_LATE,
	CLOSED,
	LISTENING
};

static enum nearness nearness_of(const struct host *called, const struct traced_cm_id *listener,
				 const struct traced_cm_id *client, int64_t time)
{
	const struct ev_cm_id *at = &listener->info, *to = &client->info;
	bool named = !strcmp(at->local_addr, to->remote_addr);
	bool on_host = named || listener->process->host == called;

	if (at->local_port != to->remote_port)
		return on_host && listener->process != client->process ? OTHER_PORT : UNRELATED;
	if (!on_host)
		return listener->process != client->process ? OTHER_HOST : UNRELATED;
	if (!named && !(is_wildcard(at->local_addr) &&
			(is_ipv6(at->local_addr) || !is_ipv6(to->remote_addr))))
		return OTHER_ADDRESS;
	if (at->port_space != to->port_space)
		return OTHER_SPACE;
	if (listener->listening > (client->asked ?: time))
		return TOO_LATE;
	return closed_at(listener) && closed_at(listener) < time ? CLOSED : LISTENING;
}

const struct traced_cm_id *cm_say_listeners(struct diagnosis *d, const struct model *model,
					    const struct traced_cm_id *client, int64_t time)
{
	const struct host *called = called_host(model, client);
	enum nearness best = UNRELATED;
	const struct traced_cm_id *found = NULL;
	struct phrase who;

	array_for_each(&model->cm.listeners, listener) {
		enum nearness nearness = nearness_of(called, *listener, client, time);

		if (nearness > best) {
			best = nearness;
			found = *listener;
		}
	}
	if (!found)
		return NULL;
	who = phrase_process(found->process);
	if (best == OTHER_SPACE)
		finding_say(d, "A server, %s, listens on that port in %s, but the client is in %s.",
			    who.text, ev_label(EV_FIELD_CM_SPACE, found->info.port_space) ?: "?",
			    ev_label(EV_FIELD_CM_SPACE, client->info.port_space) ?: "?");
	else if (best < OTHER_SPACE || clock_doubt(client->process, found->process) < 0 ||
		 (best == TOO_LATE && !found->backlog))
		finding_say(d, "Another process, %s, had a listener at %s.", who.text,
			    cm_local(&found->info).text);
	else if (best == TOO_LATE)
		finding_say(d, "The server, %s, began to listen there %s after the request.",
			    who.text, phrase_span(found->listening - (client->asked ?: time)).text);
	else if (best == CLOSED)
		finding_say(d, "The server, %s, had stopped listening there %s before the answer.",
			    who.text, phrase_span(time - closed_at(found)).text);
	else
		finding_say(d, "The server, %s, was listening at %s.", who.text,
			    cm_local(&found->info).text);
	return best == LISTENING ? found : NULL;
}

bool cm_say_server(struct diagnosis *d, const struct traced_cm_id *client, int64_t time)
{
	const struct traced_cm_id *server = client->peer;
	struct phrase who;
	int64_t doubt;

	if (!server)
		return false;
	who = phrase_process(server->process);
	doubt = MAX(clock_doubt(client->process, server->process), 0);
	if (server->refused) {
		finding_say(d, "The server, %s, called rdma_reject.", who.text);
		finding_follows(d, server->process, EV_CM_REJECT, server->refused);
	} else if (server->accepted) {
		finding_say(d, "The server, %s, called rdma_accept.", who.text);
	} else if (server->ended && server->ended <= time + doubt) {
		finding_say(d, "The server, %s, destroyed the request's ID without accepting it.",
			    who.text);
		finding_follows(d, server->process, EV_CM_DESTROY_ID, server->ended);
	} else {
		finding_say(d, "The server, %s, read the request, and %s.", who.text,
			    server->failed	       ? "failed to accept it" :
			    server->process->pub.ended ? "ended without answering it" :
							 "neither accepted nor rejected it");
	}
	if (!server->refused && !server->accepted && control_is_lost(server->process))
		finding_doubt(d, "some of the server's calls are missing from the trace");
	else if (!server->refused && !server->accepted)
		finding_blame(d, server->process);
	return true;
}

void cm_say_request(struct diagnosis *d, const struct ev_cm_id *client)
{
	const struct ev_cm_param *own = &client->own;

	finding_say(
		d,
		"The client had asked for initiator_depth %u, responder_resources %u, retry_count "
		"%u and rnr_retry_count %u, with %s of private data.",
		own->initiator_depth, own->responder_resources, own->retry_count,
		own->rnr_retry_count, phrase_count(own->private_data_len, "byte").text);
}
