# shellcheck shell=bash
source "$(dirname "$0")/../host.sh"

check_ping_pongs
