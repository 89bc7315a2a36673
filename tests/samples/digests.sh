#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Stored digests still give what their traces gave when they were made.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need jq

tar --no-same-owner -xf "$TESTS/samples/digest-1.tar.gz"
for sample in hang:hang straggler:straggler slow:leak; do
	name=digest-1/${sample%:*}
	expect_status 0 ibvtrace report --json "$name"
	expect_json out '[.findings[0].rule, .digests.thinned == .digests.count]' "[\"${sample#*:}\",true]"
	# Later releases may add members.
	jq -f "$TESTS/samples/digest-results.jq" out | jq --slurpfile old "$name.json" '. as $new |
		[$old[0] | paths(scalars) as $path | select(getpath($path) != ($new | getpath($path))) | $path]' >changed
	expect_json changed . '[]'
done
