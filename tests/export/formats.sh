#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Each format holds the trace's events and gaps, and other people's text stays text.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need jq python3 babeltrace2

cat >input <<'END'
{"event":"state_process","host":"=a\"<b>,\u001b\n","pid":71,"dev":"","fields":{"format":1,"rank":-1,"comm":"x,\"y z=\u009b"}}
{"event":"modify_qp","dev":"rxe\"0","qp_num":17,"dgid":"fe80::1","qp_state":"IBV_QPS_RTR","ret":22}
{"repeat":300,"step":{"wr_id":1},"events":[
	{"event":"post_send","qp_num":17,"wr_id":"0xfffffffffffff000","opcode":"IBV_WR_RDMA_READ","length":4096},
	{"event":"completion","qp_num":17,"wr_id":"0xfffffffffffff000","byte_len":null,"opcode":"IBV_WC_RDMA_READ"}]}
{"event":"completion","qp_num":17,"status":"IBV_WC_REM_ACCESS_ERR","opcode":null,"vendor_err":136}
{"event":"gap","pid":null,"duration_ns":500,"count":9,"lower_bound":1,"cause":"overwritten"}
END
jq -c . input | mktrace full
jq -c . input | mktrace --pack packed
jq -c . input | mktrace --pack=1 packed-1

echo "JSON Lines"
expect_status 0 ibvtrace export --format jsonl -o lines full
expect_eq "mode" 600 "$(stat -c %a lines)"
jq -s . lines >all
expect_json all length 604
expect_json all '.[0] | [.format, .time, .elapsed_ns, .host, .pid, .dev, .fields.rank, .fields.comm]' \
	'[1,"2027-01-15T08:00:00.000001000Z",0,"=a\"<b>,\u001b\n",71,null,-1,"x,\"y z='$'\xc2\x9b''"]'
expect_match lines 'z=\\u009b"'
expect_json all '.[1] | [.dev, .fields.dgid, .fields.qp_state, .fields.ret]' \
	'["rxe\"0","fe80::1","IBV_QPS_RTR",22]'
expect_json all '.[601] | [.elapsed_ns, .event, .fields.wr_id, .fields.byte_len]' \
	'[601000,"completion","0xfffffffffffff12b",null]'
expect_json all '.[602].fields | [.status, .opcode, .vendor_err]' '["IBV_WC_REM_ACCESS_ERR",null,"0x88"]'
expect_json all '.[603] | [.event, .pid, .fields]' \
	'["gap",null,{"duration_ns":500,"count":9,"cause":"overwritten","lower_bound":1,"data_only":0}]'
ibvtrace export --format jsonl -o - packed | cmp - lines

echo "CSV"
expect_status 0 ibvtrace export -o table.csv full --format csv
python3 - <<'END'
import csv
import shlex

rows = list(csv.DictReader(open("table.csv", newline="")))
assert len(rows) == 604, len(rows)
assert all(None not in row and None not in row.values() for row in rows)
assert rows[0]["host"] == "'=a\"<b>,\\x1b\\x0a", rows[0]
assert 'comm=x,"y z=\\xc2\\x9b' in shlex.split(rows[0]["other"]), rows[0]
assert (rows[1]["dev"], rows[1]["ret"]) == ('rxe"0', "22"), rows[1]
assert sum(int(row["length"]) for row in rows if row["event"] == "post_send") == 300 * 4096
assert (rows[601]["wr_id"], rows[601]["byte_len"]) == ("0xfffffffffffff12b", ""), rows[601]
assert "count=9" in rows[603]["other"], rows[603]
END

echo "CTF"
expect_eq "requests that babeltrace2 sees when packed" 0 "$(babeltrace2 packed | grep -ac :post_send)"
mkdir expanded
expect_status 0 ibvtrace export --format ctf -o expanded/ packed
expect_eq "mode" 700 "$(stat -c %a expanded)"
babeltrace2 expanded >text
expect_eq "requests that babeltrace2 sees" 300 "$(grep -ac 'ibv_rxe:post_send.*"IBV_WR_RDMA_READ"' text)"
ibvtrace export --format jsonl -o - expanded | cmp - lines
ibvtrace export --format jsonl -o - packed-1 | cmp - lines
expect_status 2 ibvtrace export --format ctf -o expanded full
expect_match err 'expanded is not empty'
expect_status 2 ibvtrace export --format ctf -o lines full
expect_match err 'cannot use lines as a folder'

# Failures alone do not make it a recording of all completions.
jq -c . input | mktrace --without post_send,completion control
ibvtrace export --format ctf -o control-again control
expect_json <(ibvtrace report --json control-again) '.totals.sends | [.completed, .errors]' '[null,1]'

echo "Perfetto"
expect_status 0 ibvtrace export --format perfetto -o timeline.json packed
expect_json timeline.json '.traceEvents | length >= 300' true

echo "times count from the first event, as in a report, even after a gap"
printf '{"event":"%s"}\n' gap post_send | mktrace late
expect_json <(ibvtrace export --format jsonl -o - late | jq -s .) 'map([.event, .elapsed_ns])' \
	'[["gap",-1000],["post_send",0]]'
expect_json <(ibvtrace export --format perfetto -o - late) '.traceEvents[] | select(.cat == "gap").ts == 0' true

echo "mistakes"
mistake() {
	expect_status 2 ibvtrace export "${@:2}"
	expect_match err "$1"
}
mistake 'give --format' -o x full
mistake "'xml' is not perfetto" --format xml -o x full
mistake 'give -o' --format csv full
mistake 'name a trace' --format csv -o x
mistake 'is a folder' --format ctf -o - full
mistake 'nowhere/x' --format csv -o nowhere/x full
mistake 'nowhere/x' --format ctf -o nowhere/x full
mistake 'No space left' --format csv -o /dev/full full
expect_status 2 bash -c 'ibvtrace export --format csv -o - full >/dev/full'
expect_match err 'No space left'
expect_eq "messages" 1 "$(wc -l <err)"
expect_eq "leftovers" "" "$(find . -name x -o -name '*.part-*')"
