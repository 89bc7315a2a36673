#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Running out of memory, descriptors or disk is an error that says so. It is never called damage.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need babeltrace2 jq

for archive in "$TESTS"/samples/{format-1-*,lttng-*}.tar.gz; do tar --no-same-owner -xf "$archive"; done
traces=(full packed snapshot lttng-ctf-1.8)
[[ $(babeltrace2 --version) = "Babeltrace 2.0."* ]] || traces+=(lttng-ctf-2)
expect_status 0 ibvtrace report --json "${traces[@]}"
events=$(jq .events out)

# squeeze OPTION MESSAGE LIMIT...: raises a limit of ulimit's until all is read.
squeeze() {
	local limit status refusals=0
	for limit in "${@:3}"; do
		# Under the lowest limits no program starts.
		(ulimit "$1" "$limit" && exec ibvtrace --version) &>/dev/null || continue
		status=0
		(ulimit "$1" "$limit" && exec ibvtrace report --json "${traces[@]}") >out 2>err || status=$?
		((status)) || break
		expect_eq "ulimit $1 $limit: $(cat err): status" 2 $status
		expect_match err "$2"
		! grep damaged err || fail "ulimit $1 $limit: a sound trace is called damaged"
		refusals=$((refusals + 1))
	done
	((refusals)) || fail "ulimit $1 never stopped the report"
	expect_json out .events "$events"
	expect_eq "ulimit $1 $limit: messages" "" "$(cat err)"
}

# A sanitizer maps terabytes.
if [ -z "$SANITIZE" ]; then
	memory='out of memory|Cannot allocate memory'
	squeeze -v "$memory" {4000..400000..4000}
	squeeze -d "$memory" {500..4000..500} {8000..400000..4000}
fi
squeeze -n 'open files' {4..12} {20..400..10}

echo "no room for a mended copy"
truncate -s -100 lttng-ctf-1.8/ust/uid/0/64-bit/data_0
expect_status 2 bash -c "trap '' XFSZ && ulimit -f 8 && exec ibvtrace report lttng-ctf-1.8"
expect_match err 'TMPDIR names the place.*File too large'
