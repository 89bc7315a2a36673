#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Records the samples of the current trace format, as root:
#
#   BUILD=build bash tests/samples/make.sh
#
# A sample that is there stays as it is: it stands for the traces that users keep.
[ -n "${PRIVATE_LTTNG:-}" ] || exec unshare --uts "$(dirname "$0")/../tools/private-lttng" bash "$0"
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

hostname node1
format=$(sed -n 's/^#define EV_FORMAT //p' "$SOURCE/trace/events/events.h")

# sample NAME OPTION...
sample() {
	local archive=$TESTS/samples/format-$format-$1.tar.gz
	[ ! -e "$archive" ] || return 0
	ibvtrace record -q -o "$1" "${@:2}" >/dev/null
	tar --sort=name --owner=0 --group=0 --numeric-owner -c "$1" | gzip -9n >"$archive"
}

sample full --shm --detail full -- faults shm0 0 rkey-stale
sample packed --shm --detail packed -- faults shm0 0 rkey-stale
sample snapshot --ring 1M -- mock-traffic -n 20000 -e 12
