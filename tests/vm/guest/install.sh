# shellcheck shell=bash
# After cmake --install, plain lttng commands trace Debian's own ping-pong.
source "$(dirname "$0")/../guest.sh"

install_from "$BUILD"
expect_status 0 env -i /usr/bin/ibv_devices
expect_eq "ibv_devices' warnings" "" "$(cat err)"
trace_ping_pongs /usr/bin/ibv_rc_pingpong
