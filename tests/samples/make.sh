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
format=$(sed -n 's/^#define EV_FORMAT //p' "$SOURCE/format/events/events.h")

# pack FOLDER ARCHIVE
pack() { tar --sort=name --owner=0 --group=0 --numeric-owner -c "$1" | gzip -9n >"$2"; }

# sample NAME OPTION...
sample() {
	local archive=$TESTS/samples/format-$format-$1.tar.gz
	[ ! -e "$archive" ] || return 0
	ibvtrace record -q -o "$1" "${@:2}" >/dev/null
	pack "$1" "$archive"
}

# A trace names its program's file, which should not be in anyone's build folder.
mkdir bin
ln -s "$BUILD/tests/lib" lib
cp "$BUILD"/tests/bin/{faults,job,slow,varied} bin

# The samples of format 1 serve for all but batches, which are what has changed since.
sample packed --shm --detail packed -- bin/faults shm0 0 rkey-stale
sample varied --detail packed -- taskset -c 0 bin/varied 1 500 10

# digest_sample NAME COMMAND...: the digests of its recording, and what that gave.
digest_sample() {
	"${@:2}" >/dev/null || true
	ibvtrace digest --keep 0 -o "$digests/$1/" "$1"
	ibvtrace report --json "$1" | jq -cf "$TESTS/samples/digest-results.jq" >"$digests/$1.json"
}

digests=digest-$(sed -n 's/^#define DIGEST_VERSION //p' "$SOURCE/analyze/digest/digest.h")
if [ ! -e "$TESTS/samples/$digests.tar.gz" ]; then
	for job in hang straggler; do
		digest_sample $job env JOB=$job RANKS=3 STEPS=60 COMPUTE_MS=30 GRACE_MS=5000 LIMIT=60 \
			WRAPPER="exec ibvtrace record -q --shm --detail packed -o $job -- \"\$@\"" bin/job shm0 0
	done
	digest_sample slow ibvtrace record -q --shm --detail packed -o slow -- \
		sh -c 'bin/slow leak shm0 400 && bin/slow regeach shm0 1000'
	pack "$digests" "$TESTS/samples/$digests.tar.gz"
fi

# plain_sample FORMAT: what LTTng 2.15 or later writes when a user drives it by hand.
plain_sample() {
	local name=lttng-$1 port server
	[ ! -e "$TESTS/samples/$name.tar.gz" ] || return 0
	lttng create "$name" --output "$TMP/$name" --trace-format "$1"
	lttng enable-channel -u control --subbuf-size 16k --num-subbuf 8
	lttng enable-event -u -c control 'ibv_*:state_*,ibv_*:*_device,ibv_*:*_qp,ibv_*:*_cq,ibv_*:process_exit'
	lttng enable-channel -u data --subbuf-size 4k --num-subbuf 64
	lttng enable-event -u -c data 'ibv_*:post_send,ibv_*:post_recv,ibv_*:completion'
	lttng start
	port=$(free_port)
	LD_PRELOAD=$LOADER taskset -c 0 ibvtrace run --shm ibv_rc_pingpong -d shm0 -e -n 100 -r 10 -p "$port" &
	server=$!
	wait_for listening "$port"
	LD_PRELOAD=$LOADER taskset -c 0 ibvtrace run --shm ibv_rc_pingpong -d shm0 -e -n 100 -r 10 -p "$port" 127.0.0.1
	wait $server
	lttng destroy
	pack "$name" "$TESTS/samples/$name.tar.gz"
}

lttng-sessiond --daemonize --no-kernel
if lttng create probe --no-output --trace-format ctf-2 2>/dev/null; then
	lttng destroy probe
	plain_sample ctf-1.8
	plain_sample ctf-2
fi
