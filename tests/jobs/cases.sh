# shellcheck shell=bash
# Sourced after common.sh. Jobs that hang spend their time waiting, so several run side by side.

# shellcheck disable=SC2034 # for the caller
NO_ERROR='((straggler|slow-path) [0-9?-]+(, )?)*'
CASES=0
RUNNING=()

run_case() {
	local name=$1
	# A stopped process would hold up a daemon that the others share.
	RECORDER=private-lttng RECORD=$4 record_job "$name" JOB="$2" STEPS=12 FAULT_STEP=4 COMPUTE_MS=5 REST_US=2000 \
		GRACE_MS=3000 "${@:5}"
	expect_verdict "$name" "$3"
}

# start_case JOB VERDICT RECORD_OPTIONS SETTING=VALUE...: its trace is case1, case2 and so on.
start_case() {
	CASES=$((CASES + 1))
	(
		trap - EXIT
		run_case case$CASES "$@"
	) &
	RUNNING+=($!)
}

finish_cases() {
	local pid failed=0
	for pid in "${RUNNING[@]}"; do wait "$pid" || failed=$((failed + 1)); done
	RUNNING=()
	expect_eq "cases that failed" 0 $failed
}

# judge_mpi NAME TRANSPORT RANKS MODE: mpi-job, with the options in $RECORD. Once it hangs, mpirun is
# told to end it. In a deadlock, a culprit can only be likely.
judge_mpi() {
	local name=$1 recorder expected
	echo "${RECORD:-} ${*:2}" >"$name.settings"
	: >"$name.log"
	# shellcheck disable=SC2086 # a list of words
	ibvtrace record -q --shm ${RECORD:-} -o "$name" -- mpirun-shm "$2" "$3" mpi-job "$4" \
		>"$name.log" 2>&1 &
	recorder=$!
	case $4 in
	ok) expected=$NO_ERROR ;;
	straggler) expected='straggler 2\??' ;;
	kill) expected='rank-died 2' ;;
	stop) expected='hang 2\??' ;;
	*) expected='hang 2\?' ;;
	esac
	# Without sizes or connections, the messages do not show who holds up whom.
	if [[ $4 = hang* && (${RECORD:-} = *control || $2 = ucx-ud || $2 = ofi-rxd) ]]; then
		expected='hang [2-]\?'
	fi
	if [[ $expected = hang* ]]; then
		# A job that never gets there must not spin on through the later cases.
		(wait_for grep -qE 'hanging now|never joins' "$name.log") && sleep 3
		kill $recorder
	fi
	wait $recorder || true
	expect_verdict "$name" "$expected(, $NO_ERROR)?"
}

# judge_rewritten NAME: the same culprit is named when each rank has a host whose clock is wrong and
# drifts, and when the culprit's own trace is missing.
judge_rewritten() {
	local said
	said=$(verdict "$1")
	ibvtrace export --format jsonl -o "$1.jsonl" "$1" 2>/dev/null || [ $? = 3 ]
	"$TESTS/jobs/spread.py" <"$1.jsonl" | mktrace "$1-spread"
	expect_verdict "$1-spread" "${said%\?}\\??"
	"$TESTS/jobs/spread.py" --without "$(jq .findings[0].culprit.rank "$1.json")" <"$1.jsonl" |
		mktrace "$1-without"
	said=${said%\?}
	expect_verdict "$1-without" "(hang|rank-died) ${said#* }\\?"
}
