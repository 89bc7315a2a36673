# shellcheck shell=bash
# The same source traces the ping-pong of a newer rdma-core, with another private ABI.
source "$(dirname "$0")/../guest.sh"

newer=$BUILD/tests/vm/newer
install_from "$newer/build"
expect_match installed 'librxetrace-rdmav65\.so$'
trace_ping_pongs "$newer/prefix/bin/ibv_rc_pingpong"
