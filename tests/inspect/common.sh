# shellcheck shell=bash
# Sourced by the tests of inspect, after lib.sh.

# start_troubled COMMAND...: sets TROUBLED to its PID, and the array QP to its QPs' numbers.
start_troubled() {
	rm -f numbers
	"$@" >numbers &
	TROUBLED=$!
	at_exit "kill $TROUBLED 2>/dev/null"
	wait_for test -s numbers
	read -ra QP <numbers
}

# expect_finding FILE QP RULE SEVERITY EXTENDED_REGEX: of its summary and evidence, on one line.
expect_finding() {
	jq -r ".findings[] | select(.qp_num == $2) | [.rule, .severity, .summary] + .evidence | join(\" \")" "$1" >finding
	expect_match finding "^$3 $4 .*$5"
}

# expect_troubles FILE: all that troubled does, on a device that tells its QPs' states and peers.
expect_troubles() {
	expect_finding "$1" "${QP[0]}" stuck error \
		"3 sends outstanding, the oldest SEND wr_id 0xa2, 200 bytes The peer, QP ${QP[1]} .*no receive posted.*for ever"
	expect_finding "$1" "${QP[2]}" bad-rkey error "wr_id 0xc1: remote access error.*not polled"
	expect_finding "$1" "${QP[4]}" completion-error error "is in ERR.*last set it to RTS"
	expect_json "$1" '.findings | length' 3
	expect_json "$1" ".qps[] | select(.qp_num == ${QP[0]}) |
		[.state, .sends.outstanding, .recvs.outstanding, .peer.qp_num, .timeout, .rnr_retry]" \
		"[\"RTS\",3,0,${QP[1]},20,7]"
}

# start_job COMMAND...: starts a job that has a fault, and sets the array RANK_PIDS once it came.
start_job() {
	rm -f job.log
	LIMIT=200 GRACE_MS=200000 "$@" >job.log 2>&1 &
	LAUNCHER=$!
	wait_for grep -qs fault job.log
	mapfile -t RANK_PIDS < <(pgrep -P $LAUNCHER)
	at_exit "kill -KILL $LAUNCHER ${RANK_PIDS[*]} 2>/dev/null"
}

# blames RANK OPERAND...: whether inspect's first finding is that this rank hangs the job.
blames() {
	ibvtrace inspect --json "${@:2}" >job.json
	[ "$(jq -c '.findings[0] | [.rule, .severity, .culprit.rank]' job.json)" = "[\"hang\",\"error\",$1]" ]
}
