#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# `report` on 1,024 recordings, and how soon Ctrl-C ends it. See docs/performance.md.
# shellcheck source=../../tests/lib.sh
. "$(dirname "$0")/../../tests/lib.sh"
need babeltrace2 mkjob python3 lttng-sessiond

lttng-sessiond --daemonize --no-kernel

# job NAME DETAIL MESSAGES HOSTS: four ranks to a host, which run together and have a recording each.
job() {
	local rank recorders=()
	for rank in 0 1 2 3; do
		ibvtrace record -q -o "host/rank-$rank" --detail "$2" -- mock-traffic -n "$3" >/dev/null &
		recorders+=($!)
	done
	for rank in "${recorders[@]}"; do wait "$rank"; done
	"$TESTS/reader/clone.py" host "$4" "$1"
	rm -r host
}

job tiny packed 100 256
job ordinary full 1000 256
mkdir connected
mkjob -r 1024 -p 1 -q 8 -s 50 -f hung connected

PYTHONPATH=$SOURCE/bench python3 -B "$SOURCE/bench/recordings/recordings.py"
