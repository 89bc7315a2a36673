// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibvtrace-inspect(1) describes each member. A released one keeps its name and meaning. */
#include "render/report/json.h"
#include "render/inspection/inspection.h"
#include "render/timestamp.h"

#define FORMAT 1

static void put_count(struct json_stream *json, const char *key, uint32_t count)
{
	json_put_if(json, key, count != EV_UNKNOWN, count);
}

static void put_threads(struct json_stream *json, const struct seen_process *seen)
{
	json_open_array(json, "threads");
	array_for_each(&seen->threads, thread) {
		json_open_object(json, NULL);
		json_put_uint(json, "tid", thread->now.tid);
		json_put_string(json, "name", thread->now.name);
		json_put_string(json, "state", thread->now.state);
		json_put_name(json, "waits_in", thread->now.waits_in);
		json_put_uint(json, "switches", thread->switches);
		json_close(json);
	}
	json_close(json);
}

static void put_process(struct json_stream *json, const struct process *process)
{
	const struct seen_process *seen = process_seen(process);

	json_open_object(json, NULL);
	json_put_string(json, "host", seen->host);
	json_put_uint(json, "pid", seen->pid);
	json_put_if(json, "rank", seen->rank >= 0, seen->rank);
	json_put_name(json, "name", seen->name);
	json_put_uint(json, "process_id", process->pub.index);
	json_put_uint(json, "qps", seen->qps.count);
	json_put_string(json, "time", timestamp_of((int64_t)seen->time_ns).text);
	json_put_uint(json, "span_ns", seen->span_ns);
	json_put_bool(json, "moved", seen->moved);
	json_put_string(json, "doing", phrase_activity(seen).text);
	json_open_array(json, "devices");
	array_for_each(&seen->devices, device)
		json_put_string(json, NULL, device->name);
	json_close(json);
	json_open_array(json, "problems");
	for (uint32_t limit = 1; limit_text(limit); limit <<= 1)
		if (seen->limits & limit)
			json_put_string(json, NULL, limit_text(limit));
	json_close(json);
	put_threads(json, seen);
	json_close(json);
}

static void put_request(struct json_stream *json, const char *key, const struct ev_post_send *send,
			bool has_wr_id)
{
	if (!send) {
		json_put_null(json, key);
		return;
	}
	json_open_object(json, key);
	json_put_string(json, "opcode", opcode_text(send->opcode));
	if (has_wr_id)
		json_put_hex(json, "wr_id", send->wr_id);
	else
		json_put_null(json, "wr_id");
	json_put_uint(json, "length", send->length);
	json_close(json);
}

static void put_attributes(struct json_stream *json, const struct qp *qp)
{
	const struct model_qp_attr *attr = &qp->pub.attr;
	bool addressed = qp_has(qp, IBV_QP_AV);

	json_put_if(json, "dest_qp_num", qp_has(qp, IBV_QP_DEST_QPN), attr->dest_qp_num);
	json_put_if(json, "dlid", addressed && attr->av.dlid, attr->av.dlid);
	json_put_string(json, "dgid",
			addressed && attr->av.is_global ? phrase_gid(&attr->av.dgid).text : NULL);
	put_count(json, "sq_psn", qp_seen(qp)->sq_psn);
	put_count(json, "rq_psn", qp_seen(qp)->rq_psn);
	json_put_if(json, "timeout", qp_has(qp, IBV_QP_TIMEOUT), attr->timeout);
	json_put_if(json, "retry_cnt", qp_has(qp, IBV_QP_RETRY_CNT), attr->retry_cnt);
	json_put_if(json, "rnr_retry", qp_has(qp, IBV_QP_RNR_RETRY), attr->rnr_retry);
	json_put_if(json, "min_rnr_timer", qp_has(qp, IBV_QP_MIN_RNR_TIMER), attr->min_rnr_timer);
}

static void put_qp(struct json_stream *json, const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);
	const struct model_qp *pub = &qp->pub;
	uint8_t state = qp_likely_state(qp);

	json_open_object(json, NULL);
	json_put_owner(json, pub->process->host, pub->process, pub->device, pub);
	json_put_name(json, "provider", pub->device->provider);
	json_put_string(json, "type", model_qp_type_name(pub));
	json_put_string(json, "state", state == IBV_QPS_UNKNOWN ? NULL : qp_state_text(state));
	json_put_bool(json, "state_is_sure", qp->state != IBV_QPS_UNKNOWN);
	json_put_string(json, "last_set_state",
			seen->set_state < IBV_QPS_UNKNOWN ? qp_state_text(seen->set_state) : NULL);
	json_put_peer(json, pub->peer);
	json_put_if(json, "peer_qp_id", pub->peer, pub->peer ? pub->peer->index : 0);
	put_attributes(json, qp);
	json_put_bool(json, "moved", seen->moved);
	json_open_object(json, "sends");
	put_count(json, "outstanding", seen->sends);
	put_request(json, "oldest", seen->has_oldest ? &seen->oldest : NULL, seen->has_wr_ids);
	json_close(json);
	json_open_object(json, "recvs");
	put_count(json, "outstanding", seen->recvs);
	json_close(json);
	json_put_string(json, "unpolled_error",
			seen->error.status ? ev_label(EV_FIELD_WC_STATUS, seen->error.status) :
					     NULL);
	json_close(json);
}

static void open_object_of(struct json_stream *json, const struct process *process, uint32_t device)
{
	json_open_object(json, NULL);
	json_put_string(json, "host", process->pub.host_name);
	json_put_uint(json, "pid", process->pub.pid);
	json_put_string(json, "device", process_seen(process)->devices.items[device].name);
}

static void put_cqs(struct json_stream *json, const struct process *process)
{
	array_for_each(&process_seen(process)->cqs, cq) {
		open_object_of(json, process, cq->device);
		json_put_nonzero(json, "cq", cq->state.cq);
		json_put_if(json, "cqe", cq->state.cqe > 0, cq->state.cqe);
		put_count(json, "unpolled", cq->unpolled);
		put_count(json, "unpolled_errors", cq->unpolled_errors);
		json_close(json);
	}
}

static void put_mrs(struct json_stream *json, const struct process *process)
{
	array_for_each(&process_seen(process)->mrs, mr) {
		open_object_of(json, process, mr->device);
		json_put_uint(json, "length", mr->state.length);
		if (mr->has_keys) {
			json_put_hex(json, "addr", mr->state.addr);
			json_put_hex(json, "lkey", mr->state.lkey);
			json_put_hex(json, "rkey", mr->state.rkey);
		}
		json_close(json);
	}
}

static void put_each_process(struct json_stream *json, const char *key, const struct model *model,
			     void (*put)(struct json_stream *, const struct process *))
{
	json_open_list(json, key);
	array_for_each(&model->processes, process)
		put(json, *process);
	json_close(json);
}

void inspection_write_json(const struct analysis *analysis, FILE *out)
{
	const struct model *model = analysis->model;
	struct json_stream json = { .out = out };

	json_open_object(&json, NULL);
	json_break_lines(&json);
	json_put_uint(&json, "format", FORMAT);
	json_open_list(&json, "findings");
	for (size_t i = 0; i < analysis->findings.count; i++) {
		json_open_finding(&json, analysis->findings.items[i], NULL);
		json_put_null(&json, "cause");
		json_close(&json);
	}
	json_close(&json);
	json_open_list(&json, "hosts");
	array_for_each(&model->hosts, host) {
		json_open_object(&json, NULL);
		json_put_string(&json, "host", (*host)->pub.name);
		json_close(&json);
	}
	json_close(&json);
	put_each_process(&json, "processes", model, put_process);
	json_open_list(&json, "qps");
	array_for_each(&model->qps, qp)
		put_qp(&json, *qp);
	json_close(&json);
	put_each_process(&json, "cqs", model, put_cqs);
	put_each_process(&json, "mrs", model, put_mrs);
	json_close(&json);
}
