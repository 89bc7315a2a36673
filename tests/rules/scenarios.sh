# shellcheck shell=bash
# Sourced by the tests that record scenarios of faults.c on shm0. Many run in one recording, which
# is quicker, and makes the analysis tell their QPs apart.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
need jq python3

# One sends to another's QP, and the other has QP numbers of its own as another user.
ALONE=(wrong-dest-qpn memlock)
mapfile -t TOGETHER < <(faults --list | grep -vxF "$(printf '%s\n' "${ALONE[@]}")")

use_public_copy
lttng-sessiond --daemonize --no-kernel

# run_scenario NAME SCENARIO: notes its client in NAME.clients.
run_scenario() {
	echo "$2 $BASHPID" >>"$1.clients"
	FAULT=$2 exec faults-variant shm0 0 - >"$1.$2.txt"
}
export -f run_scenario

# record_scenarios NAME SCENARIO...: with the options in $RECORD.
record_scenarios() {
	# shellcheck disable=SC2016,SC2086 # expanded later; a list of words
	printf '%s\n' "${@:2}" | ibvtrace record -q --shm --metadata-every 3600 ${RECORD:-} -o "$1" -- \
		xargs -n1 -P9 bash -c 'run_scenario "$0" "$1"' "$1"
	[ -n "${MAY_BE_VOID:-}" ] || ! grep setup= "$1".*.txt || fail "a run is void"
}

# judge NAME CHECK,...
judge() { "$TESTS/rules/judge.py" shm "$2" "$1.clients" "$1"; }

# record_and_judge NAME CHECK,...: every scenario.
record_and_judge() {
	record_scenarios "$1" "${TOGETHER[@]}"
	judge "$1" "$2"
	for scenario in "${ALONE[@]}"; do
		record_scenarios "$1-$scenario" "$scenario"
		judge "$1-$scenario" "$2"
	done
}
