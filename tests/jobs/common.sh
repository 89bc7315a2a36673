# shellcheck shell=bash
# Sourced by the tests that record tests/cases/job.c, and judge what is said of it.
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
need jq lttng-sessiond

# shellcheck disable=SC2034 # for the caller
PATTERNS=(ring tree all-to-all pipeline server)

lttng-sessiond --daemonize --no-kernel

# record_job NAME SETTING=VALUE...: into the trace NAME, with the options in $RECORD, and through
# the command in $RECORDER. What the job prints goes to NAME.log.
# Its time limit is far off, so one that does not end needs GRACE_MS.
# Clearing buffers of the default size would cost more than the job; BUFFERS= asks for those.
record_job() {
	local status=0 buffers=${BUFFERS---buffers 16M}
	[[ ${RECORD:-} != *--ring* && ${RECORD:-} != *control ]] || buffers=
	echo "${RECORD:-} ${*:2}" >"$1.settings"
	# shellcheck disable=SC2086 # a list of words
	env LIMIT=120 "${@:2}" ${RECORDER:-} ibvtrace record -q --shm $buffers --metadata-every 3600 ${RECORD:-} -o "$1" \
		-- job shm0 0 >"$1.log" 2>&1 || status=$?
	grep -q 'ranks failed$' "$1.log" || fail "job ${*:2}: status $status: $(cat "$1.log")"
}

# verdict NAME [TRACE...]: "RULE RANK" for each error and warning about the program, on one line.
# RANK is the culprit's, with "?" if the finding is only likely. The report is left in NAME.json.
verdict() {
	local traces=("${@:2}")
	ibvtrace report --json "${traces[@]:-$1}" >"$1.json" || [ $? = 3 ]
	jq -r '[.findings[] | select(.severity != "info" and (.rule | endswith("-events") | not)) |
		"\(.rule) \(.culprit.rank // "-")\(if .likely then "?" else "" end)"] | join(", ")' "$1.json"
}

# expect_verdict NAME EXTENDED_REGEX [TRACE...]: the whole verdict matches.
expect_verdict() {
	local said traces=("${@:3}")
	said=$(verdict "$1" "${traces[@]}")
	[[ $said =~ ^($2)$ ]] || fail "$1 ($(cat "$1.settings" 2>/dev/null)): expected '$2', got '$said'" \
		$'\n'"$(ibvtrace report "${traces[@]:-$1}" 2>&1 | head -n 40)"
}
