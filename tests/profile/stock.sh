#!/bin/bash
# The counts for stock ping-pongs and perftest on shm0 are exact.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
need ibv_rc_pingpong ib_write_bw

run_stock --shm shm0 --ib-port=1 --ib-port=1
check_stock
