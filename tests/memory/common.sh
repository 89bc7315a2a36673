# shellcheck shell=bash
# What a look into subject.c must find, on any device. Sourced after lib.sh.
LOOK=$BUILD/tests/bin/memory-look SUBJECT=$BUILD/tests/bin/memory-subject

# start_subject COMMAND...: sets $subject. The command must become the program.
start_subject() {
	: >said
	"$@" >said &
	subject=$!
	wait_for grep -q ready said
}

# It has checked its own results.
stop_subject() {
	kill "$subject"
	wait "$subject" || fail "the subject failed"
}

number_of() { grep -oP "\b$1=\K\d+" said; }

# The messages that can arrive have done so, and the write has failed.
has_settled() {
	"$LOOK" "$subject" >look &&
		[ "$(grep -c '^cq unpolled=2 ' look) $(grep -c '^error' look)" = "2 1" ]
}

# expect_stuck COMMAND...: leaves the last look in ./look.
expect_stuck() {
	local waiting failed
	start_subject "$@" "$SUBJECT" "${MODE:-stuck}"
	waiting=$(number_of waiting) failed=$(number_of failed)
	(wait_for has_settled) || fail "$(cat look)"
	has_settled
	expect_match look "^qp $waiting sends=3 signaled=${SIGNALED:-2} recvs=2$"
	expect_eq "the waiting sends" "0xa2 0xa3 0xa4" \
		"$(grep -oP "^send qp=$waiting wr_id=\K\w+(?= IBV_WR_SEND length=200 )" look | xargs)"
	expect_match look "^recv qp=$waiting wr_id=0xb2 length=300$"
	expect_match look "^qp $(number_of waiting_peer) sends=0 signaled=0 recvs=0$"
	expect_match look "^error qp=$failed IBV_WC_REM_ACCESS_ERR wr_id=0xe1$"
	expect_match look "^srq recvs=2$"
	expect_eq "live devices, QPs, CQs and SRQs" "1 6 3 1" \
		"$(for kind in device qp cq srq; do grep -c "^$kind " look; done | xargs)"
	expect_eq "live MRs" "${MRS-mr length=65536}" "$(grep '^mr' look)"
	stop_subject
}

# expect_healthy LOOKS COMMAND...
expect_healthy() {
	start_subject "${@:2}" "$SUBJECT" busy
	"$LOOK" "$subject" "$1" >looks
	stop_subject
	expect_eq "looks that found the device" "$1" "$(grep -c '^device' looks)"
	expect_eq "errors, and more than the one message that is ever under way" "" \
		"$(grep -E '^error|(sends|recvs)=([2-9]|1[0-9])|unpolled=([3-9]|[12][0-9])' looks)"
}

has_looked() { [ "$(grep -c '^end' looks)" = "$1" ]; }

# expect_passing COMMAND...: a second look lacks what was destroyed after the first.
expect_passing() {
	start_subject "$@" "$SUBJECT" passing
	: >looks
	{
		wait_for has_looked 1
		kill -USR1 "$subject"
		wait_for grep -q gone said
		echo
	} | "$LOOK" "$subject" 0 >>looks
	stop_subject
	expect_eq "QPs, CQs and MRs in each look" "40 40 41 0 0 1" "$(awk '{ seen[$1]++ }
		/^end/ { print seen["qp"] + 0, seen["cq"] + 0, seen["mr"] + 0; delete seen }' looks | xargs)"
}

# expect_many COMMAND...
expect_many() {
	start_subject "$@" "$SUBJECT" stuck 10000
	expect_eq "QPs" 10006 "$("$LOOK" "$subject" | grep -c '^qp ')"
	stop_subject
}
