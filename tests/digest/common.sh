# shellcheck shell=bash
# Sourced by the tests of digests.
# shellcheck source=../jobs/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../jobs/common.sh"
need mpirun python3
# mpirun names its temporary folder by its PID, which a test in another namespace may have too.
export TMPDIR=$TMP DIGESTS=${DIGESTS:-mpirun}
eval "$(mpirun-shm --settings)"

# record_ranks NAME RECORD_OPTIONS SETTING=VALUE...: job.c, with a recording for each rank.
record_ranks() {
	local buffers='--buffers 8M'
	[[ $2 != *--ring* && $2 != *control ]] || buffers=
	echo "${*:2}" >"$1.settings"
	env LIMIT=200 "${@:3}" WRAPPER="exec ibvtrace record -q --shm $buffers $2 -o $1 -- \"\$@\"" \
		job shm0 0 >"$1.log" 2>&1 || true
	expect_match "$1.log" 'ranks failed$'
}

# same_from_digests TRACE
same_from_digests() { python3 -B "$TESTS/rules/digests.py" "$1"; }
