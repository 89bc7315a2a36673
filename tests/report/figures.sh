#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Every figure of a report on a trace whose figures are known.
. "$(dirname "$0")/common.sh"

scenario small trace
ibvtrace report --json trace >r.json
sender='.qps[] | select(.qp_num == 17)' receiver='.qps[] | select(.qp_num == 18)'
writer='.qps[] | select(.qp_num == 19)'

expect_json r.json '[.format, .lost_events, .complete, .problems, .duration_ns]' '[1,0,true,[],24000000]'
expect_json r.json .events "$(python3 "$TESTS/report/scenarios.py" small | wc -l)"
expect_json r.json "$sender | [.host, .pid, .rank, .device, .type, .peer]" \
	'["node1",71,0,"mlx5_0","RC",{"host":"node2","pid":90,"qp_num":18,"rank":1}]'
expect_json r.json "$sender | .sends" \
	'{"posted":100,"completed":100,"errors":0,"bytes":308800,"flushed":0,"max_depth":1,"delivered":100,"delivered_bytes":308800,"sampled":false,"exact":true}'
expect_json r.json "$sender | .latency_ns | [.count, .min, .mean, .max]" '[100,1000,50500,100000]'
expect_near r.json "$sender | .latency_ns.p50" 50000
expect_near r.json "$sender | .latency_ns.p99" 99000
expect_json r.json "$sender | [.first_ns, .last_ns, .sends_per_s, .send_bytes_per_s]" \
	'[1000000,20900000,5025,15517588]'
expect_json r.json "$receiver | [.recvs.completed, .recvs.bytes, .latency_ns.p50, .opcodes[0].opcode]" \
	'[100,308800,null,"RECV"]'
# Unsignalled writes count, and only the signalled ones have a latency.
expect_json r.json "$writer | [.sends, .latency_ns.count, .latency_ns.max]" \
	'[{"posted":42,"completed":40,"errors":2,"bytes":40960,"flushed":1,"max_depth":4,"delivered":40,"delivered_bytes":40960,"sampled":false,"exact":true},10,10000]'

expect_json r.json '.processes | map([.pid, .name, .qps, .sends.completed, .recvs.completed])' \
	'[[71,"client",2,140,0],[90,"server",2,0,100]]'
expect_json r.json '.totals | [.processes, .qps, .sends.bytes, .latency_ns.count, .registration]' \
	'[2,4,349760,110,{"count":2,"failed":0,"bytes":2097152,"total_ns":120000}]'
expect_json r.json '.opcodes | map([.opcode, .completed, .size_bytes.min, .size_bytes.p50])' \
	'[["RDMA_WRITE",40,1024,1024],["SEND",100,64,4096],["RECV",100,64,4096]]'
expect_json r.json '.slowest | [length, (.[0, 9] | [.wr_id, .latency_ns, .time_ns, .length])]' \
	'[10,["0x63",100000,20800000,64],["0x5a",91000,19000000,64]]'
expect_json r.json '.calls[:2] | map([.name, .count, .total_ns])' \
	'[["reg_mr",2,120000],["modify_qp",12,48000]]'
expect_json r.json '.stages | map([.name, .count, .duration_ns.p50])' '[["parse",100,30000]]'
expect_json r.json '.series | [(.sends, .send_bytes, .recvs, .errors | add),
	(.send_depth_max, .latency_max_ns | max)]' '[140,349760,100,1,4,100000]'
expect_json r.json '.port_counters | map([.name, .guid, .port, .counter, .increase, .points[0, -1]])' \
	'[["leaf1","0x0002c90200001001",4,"PortXmitWait",800,[1000000,0],[21000000,800]]]'
expect_json r.json '.link_changes | map([.kind, .peer.name, .before, .after, .time_ns])' \
	'[["rate","spine1","4xEDR","1xSDR",24000000]]'
expect_json r.json '.findings[0] | [.rule, .severity, .host, .pid, .qp_num, (.evidence | length > 0)]' \
	'["bad-rkey","error","node1",71,19,true]'

# The manual describes every member.
for key in $(jq -r '[paths[] | strings] | unique[]' r.json); do
	grep -qF "**$key**" "$SOURCE/docs/man/ibvtrace-report.1.md" || fail "$key is not in the manual"
done

ibvtrace report trace >text
expect_match text '^error  bad-rkey  node1 pid 71 rank 0 mlx5_0 QP 19, RDMA_WRITE wr_id 0x2a'
expect_match text '^node1 +71 +0 +mlx5_0 +17 +RC +rank 1/18 +100 +302 KiB +0 +0 B +0 .* 100 us +1$'
expect_match text '^SEND +100 +302 KiB +64 B +4 KiB +4 KiB '
expect_match text '^Bandwidth +\|.*█.*\| mean '
expect_match text '^ +100 us +0.020800 s +node1 +71 +0 +17 +SEND +64 B +0x63$'
expect_match text '^Registered 2 regions of 2 MiB in all; .* 120 us'
expect_match text '^leaf1 port 4 +node1 +PortXmitWait +800$'
expect_match text '^rate .* leaf1 port 4 +spine1 port 1 +4xEDR +1xSDR$'
expect_eq "bytes beyond ASCII in the C locale" 0 "$(LC_ALL=C ibvtrace report trace | tr -d ' -~\n' | wc -c)"

# What was not recorded is null, not 0.
scenario small control --without post_send,post_recv,completion,reg_mr
ibvtrace report --json control >r.json
expect_json r.json "$sender | [.peer.qp_num, .sends.posted, .sends.completed, .sends.bytes,
	.recvs.completed, .latency_ns.max]" '[18,null,null,null,null,null]'
expect_json r.json '.totals | [.sends.posted, .registration.count]' '[null,null]'
scenario small posts --without completion
ibvtrace report --json posts >r.json
expect_json r.json "$sender | .sends | [.posted, .completed, .bytes, .max_depth]" '[100,null,null,null]'

scenario odd odd
ibvtrace report --json odd >r.json
expect_json r.json '[.lost_events, (.qps[] | select(.qp_num == 40) | .peer, .sends.posted, .sends.completed)]' \
	'[7,null,1,0]'
expect_match <(ibvtrace report odd) '^7 events were lost'

# Neither a send whose post is missing nor a region over all memory has a size.
mktrace unsized <<'END'
{"event":"gap","cause":"overwritten","lower_bound":1}
{"event":"reg_mr","mr":1,"length":"0xffffffffffffffff"}
{"event":"reg_mr","mr":2,"length":4096}
{"event":"completion","qp_num":3,"wr_id":1,"opcode":"IBV_WC_RDMA_WRITE"}
{"event":"completion","qp_num":3,"wr_id":2}
{"event":"post_send","qp_num":3,"wr_id":3,"length":64,"send_flags":2,"opcode":"IBV_WR_SEND"}
{"event":"completion","qp_num":3,"wr_id":3}
END
ibvtrace report --json unsized >r.json
expect_json r.json '.opcodes | map([.opcode, .completed, .bytes, .size_bytes.count, .size_bytes.min])' \
	'[["RDMA_WRITE",1,null,0,null],["SEND",2,64,1,64]]'
expect_json r.json '.totals.registration | [.count, .bytes]' '[2,4096]'
expect_match <(ibvtrace report unsized) '^Some events were overwritten'

# Thousands of QPs fit on a screen, with the one that failed first.
scenario wide wide
ibvtrace report wide >text
(($(wc -l <text) <= 50)) || fail "$(wc -l <text) lines"
expect_match text '64 processes, 4032 QPs$'
expect_match text '^\.\.\. and 4024 more QPs'
expect_eq "the first QP" 4194 "$(awk '/^HOST.* DEVICE / { getline; print $5 }' text)"
expect_eq "QPs with --all" 4032 "$(ibvtrace report --all wide | grep -c ' RC ')"
expect_eq "QPs with --rows" 20 "$(ibvtrace report --rows 20 wide | grep -c ' RC ')"
