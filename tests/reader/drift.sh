#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# In a long trace the clock pass follows only the busiest connections, and still finds the drift.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need jq

# end HOST LID PEER_LID PERIOD_NS PHASE...: a PHASE is FIRST_QP,QPS,ROUNDS. In each round every QP
# sends and receives a message, and then the host waits for the period.
end() {
	local phase first qps rounds
	echo "{\"repeat\":6,\"step\":{\"qp\":1,\"qp_num\":1,\"dest_qp_num\":1},\"events\":[
	{\"event\":\"create_qp\",\"host\":\"$1\",\"qp\":1,\"qp_num\":1,\"qp_type\":\"IBV_QPT_RC\",
		\"max_send_wr\":64,\"max_recv_wr\":64,\"sq_sig_all\":1},
	{\"event\":\"modify_qp\",\"qp\":1,\"qp_num\":1,\"attr_mask\":57,\"qp_state\":1,\"port_num\":1},
	{\"event\":\"modify_qp\",\"qp\":1,\"qp_num\":1,\"attr_mask\":1216897,\"old_state\":1,\"qp_state\":2,
		\"dest_qp_num\":1,\"lid\":$2,\"dlid\":$3,\"link_layer\":1,\"path_mtu\":3,\"active_mtu\":3},
	{\"event\":\"modify_qp\",\"qp\":1,\"qp_num\":1,\"attr_mask\":77313,\"old_state\":2,\"qp_state\":3}]}"
	for phase in "${@:5}"; do
		IFS=, read -r first qps rounds <<<"$phase"
		echo "{\"repeat\":$rounds,\"events\":[{\"repeat\":$qps,\"step\":{\"qp_num\":1},\"events\":[
		{\"event\":\"post_recv\",\"qp_num\":$first,\"length\":64,\"num_sge\":1},
		{\"event\":\"post_send\",\"qp_num\":$first,\"length\":64,\"num_sge\":1,\"opcode\":2,\"after_ns\":20000},
		{\"event\":\"completion\",\"qp_num\":$first,\"byte_len\":64,\"opcode\":128,\"after_ns\":20000},
		{\"event\":\"completion\",\"qp_num\":$first}]},{\"event\":\"idle\",\"after_ns\":$4}]}"
	done
}

# Host b's clock gains 50 ppm.
expect_drift() {
	rm -rf a b
	end a 1 2 20000000 "$@" | jq -c . | mktrace --pack a
	end b 2 1 20001000 "$@" | jq -c . | mktrace --pack b
	expect_status 0 ibvtrace report --json a b
	expect_json out '.hosts[0].clock_drift_ppb - .hosts[1].clock_drift_ppb - 49400 | fabs < 1000' true
	expect_json out '[.hosts[].clock_error_ns | . >= 0 and . < 100000] | all' true
}

expect_drift 1,6,3000
echo "the connections that were busiest fall silent"
expect_drift 1,2,100 1,6,1400 3,4,1500
