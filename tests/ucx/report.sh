#!/bin/bash
# Stock UCX runs rc_mlx5 on the mock's adapter, with DevX and without. UCX writes the commands and
# the requests, the adapter counts them, and the report must agree with both.
#
# FULL=1 adds a run in one process. SHOW=1 prints the reports.
# ONLY="healthy stall" chooses among the cases.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/ucx/common.sh"
need lttng-sessiond
lttng-sessiond --daemonize --no-kernel

WRITES=(-t put_bw -D zcopy)

# record SCRIPT OPTION...: the script gets ucx_perftest's command. Leaves counts.json and report.json.
record() {
	new_adapter
	rm -rf trace
	expect_status 0 ibvtrace record -q -o trace -- bash -ec "$1" - "${PERFTEST[@]}" "${@:2}"
	counts >counts.json
	ibvtrace report --json trace >report.json
	[ -z "${DIGESTS:-}" ] || python3 -B "$TESTS/rules/digests.py" trace
	[ -z "${SHOW:-}" ] || ibvtrace report trace
}

# A server that sent nothing may be killed before its first sample, and the report rightly says so.
expect_findings() {
	local said
	said=$(jq -r --argjson senders "$(jq 'map(.pid)' counts.json)" '[.findings[] |
		select(.severity != "info" and (.rule != "unseen-data-path" or IN(.pid; $senders[]))) |
		.rule] | join(" ")' report.json)
	[ "$said" = "$1" ] || fail "expected '$1':"$'\n'"$(ibvtrace report trace)"
}

# expect_fault RULE SUMMARY: the one finding, which is about the one QP that sent anything.
expect_fault() {
	expect_findings "$1"
	jq --arg rule "$1" '.findings[] | select(.rule == $rule)' report.json >finding.json
	expect_json finding.json '[{pid, qp: .qp_num}]' "$(jq -c 'map({pid, qp})' counts.json)"
	jq -r '.summary, .evidence[]' finding.json >finding
	expect_match finding "$2"
}

expect_counts() {
	expect_json report.json '[.qps[] | select(.sends.posted > 0) |
		[.qp_num, .pid, .peer.qp_num, .sends.posted, .recvs.completed]] | sort' \
		"$(jq -c 'map([.qp, .pid, .peer, .requests, .receives]) | sort' counts.json)"
}

# Each request fills several blocks of the queue, but for the NOPs at the end.
case_healthy() {
	record 'run_pair "$@"' -t am_lat -s 100 -n 50
	expect_json counts.json "map([.devx, .requests > 50, .blocks > .requests])" \
		"[[$devx,true,true],[$devx,true,true]]"
	expect_findings ''
	expect_counts
	expect_json report.json '[.qps[] | select(.sends.posted > 0) | .sends | [.sampled, .exact, .bytes]]' \
		'[[true,true,null],[true,true,null]]'
}

# The queue wraps several times, and the QP is its own peer.
case_loopback() {
	record 'on_adapter "$@"' -l "${WRITES[@]}" -n 1000
	expect_json counts.json 'map(.requests > 1000)' '[true]'
	expect_findings ''
	expect_counts
}

# UCX aborts on a failed request, and leaves the server waiting.
# shellcheck disable=SC2016 # for the recorded shell
CLIENT_FAILS='if wait $client; then exit 1; fi; stop_pair'

case_rkey() {
	FAULT=bad-rkey:5 record "start_pair \"\$@\"; $CLIENT_FAILS" "${WRITES[@]}" -n 50
	expect_fault bad-rkey '^RDMA_WRITE at index 5: remote access error'
	expect_match finding "^rkey $(grep -om 1 'rkey 0x[0-9a-f]*' client | cut -d ' ' -f 2) is not"
	expect_counts
}

# The retries last a second.
case_dead() {
	UCX_RC_TIMEOUT=130ms record "start_pair \"\$@\"; wait_for has_sent 20; echo \$server >killed
		kill -KILL \$server; $CLIENT_FAILS" "${WRITES[@]}" -n 100000000
	expect_fault peer-gone '^RDMA_WRITE at index [0-9]+: transport retries exceeded'
	expect_json finding.json .culprit.pid "$(cat killed)"
}

# A request counts as stuck after a second.
case_stall() {
	FAULT=stall:5 record 'start_pair "$@"; wait_for has_sent 5; sleep 2.5; stop_pair' \
		"${WRITES[@]}" -n 50
	expect_fault stuck '^RDMA_WRITE at index 5: still outstanding'
}

case_refused() {
	$devx || return 0
	FAULT=refuse:0x503 record "start_pair \"\$@\"; $CLIENT_FAILS" "${WRITES[@]}" -n 50
	jq -r '.findings[] | select(.severity == "error") | "\(.rule): \(.summary)"' report.json >errors
	expect_match errors '^devx-refused: DevX INIT2RTR_QP failed: .*syndrome 0x5e0503$'
	expect_eq "errors" 1 "$(wc -l <errors)"
}

for devx in true false; do
	if $devx; then export UCX_IB_MLX5_DEVX=y; else export UCX_IB_MLX5_DEVX=n; fi
	for name in ${ONLY:-healthy rkey dead stall refused ${FULL:+loopback}}; do
		echo "$name, UCX_IB_MLX5_DEVX=$UCX_IB_MLX5_DEVX"
		"case_$name"
	done
done
