# shellcheck shell=bash
# The stock tools run on shm0 as an ordinary user.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=common.sh
source "$TESTS/shm/common.sh"
need ibv_devinfo ibv_rc_pingpong ib_send_bw
become_ordinary

run_stock_tools "${AS_USER[@]}" ibvtrace run --shm --
