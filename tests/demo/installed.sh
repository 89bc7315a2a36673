#!/bin/bash
# An ordinary user runs the demo from an install, with the checkout gone.
# shellcheck source=../record/common.sh
source "$(dirname "$0")/../record/common.sh"
need_root
need unshare

install_product
use_ordinary_user
install -d -o "$USER_ID" home scratch
# shellcheck disable=SC2016 # the inner shell expands it
expect_status 0 unshare --mount bash -c 'mount -t tmpfs tmpfs "$BUILD" &&
	mount -t tmpfs tmpfs "$SOURCE" && ulimit -l 64 && exec "$@"' - \
	"${AS_USER[@]}" -i HOME="$TMP/home" TMPDIR="$TMP/scratch" PATH=/usr/bin:/bin \
	prefix/bin/ibvtrace demo
expect_match out 'stored and checked 1000 of 1000'
expect_match out 'error +bad-rkey'
expect_match out 'error +hang'
# The hung job's ranks are killed, and record says what that means for their last events.
expect_eq "messages" '' "$(grep -v '^ibvtrace: the last events of 6 processes, ' err || true)"
expect_eq "files left behind" '' "$(find home scratch -mindepth 1)"
wait_for no_process 'lttng|ibvtra'
