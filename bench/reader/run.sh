#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# How fast `report` reads, against babeltrace2, and how its memory grows. See docs/performance.md.
# shellcheck source=../../tests/lib.sh
. "$(dirname "$0")/../../tests/lib.sh"
need babeltrace2 jq mkjob python3 lttng-sessiond

lttng-sessiond --daemonize --no-kernel

# record NAME DETAIL EVENTS: a message of mock-traffic is four events.
# Each CPU has its own stream, of which libbabeltrace2 maps 8 MiB, so both lengths use one CPU.
record() { ibvtrace record -q -o "$1" --detail "$2" --buffers 512M -- \
	taskset -c 0 mock-traffic -n $(($3 / 4)) >/dev/null; }

record full-short full 300000
record full full 3000000
# At 3 bytes for a record, a shorter one would not fill that mapping.
record packed-short packed 3000000
record packed packed 30000000

# Eight processes of two threads each, with 512 QPs, and two sends in three unsignalled.
mkdir job-full job
mkjob -r 8 -s 400 -e job-full
mkjob -r 8 -s 2500 job
# The same on two hosts, whose clocks must be aligned.
mkdir hosts
mkjob -r 8 -p 4 -s 2500 hosts

# 50,000 connections between two hosts, all alive at once, and each used a few times.
end() {
	local host=$1 lid=$2 peer=$3
	echo "{\"event\":\"create_qp\",\"host\":\"$host\",\"qp\":1,\"qp_num\":100,\"qp_type\":\"IBV_QPT_RC\",
		\"pd\":1,\"send_cq\":1,\"recv_cq\":1,\"max_send_wr\":64,\"max_recv_wr\":64,\"sq_sig_all\":1},
	{\"event\":\"modify_qp\",\"qp\":1,\"qp_num\":100,\"attr_mask\":57,\"qp_state\":1,\"port_num\":1},
	{\"event\":\"modify_qp\",\"qp\":1,\"qp_num\":100,\"attr_mask\":1216897,\"old_state\":1,\"qp_state\":2,
		\"dest_qp_num\":100,\"lid\":$lid,\"dlid\":$peer,\"link_layer\":1,\"path_mtu\":3,\"active_mtu\":3},
	{\"event\":\"modify_qp\",\"qp\":1,\"qp_num\":100,\"attr_mask\":77313,\"old_state\":2,\"qp_state\":3}"
}
message() {
	echo "{\"event\":\"post_recv\",\"host\":\"$2\",\"qp_num\":100,\"length\":4096,\"num_sge\":1},
	{\"event\":\"post_send\",\"host\":\"$1\",\"qp_num\":100,\"length\":4096,\"num_sge\":1,\"opcode\":2},
	{\"event\":\"completion\",\"host\":\"$2\",\"qp_num\":100,\"byte_len\":4096,\"opcode\":128},
	{\"event\":\"completion\",\"host\":\"$1\",\"qp_num\":100,\"after_ns\":$3}"
}
each_qp='"repeat":50000,"step":{"qp":1,"qp_num":1,"dest_qp_num":1}'
jq -c . <<END | mktrace qps
{$each_qp,"events":[$(end a 1 2),$(end b 2 1)]}
{$each_qp,"events":[$(message a b 1000),$(message b a 1000)]}
{$each_qp,"events":[$(message a b 5000000),$(message b a 5000000)]}
END

PYTHONPATH=$SOURCE/bench python3 -B "$SOURCE/bench/reader/reading.py"
