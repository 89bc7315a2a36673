#!/bin/bash
# The counts for stock ping-pongs and perftest on rxe are exact.
# shellcheck source=../../profile/lib.sh
source "$(dirname "$0")/../../profile/lib.sh"

cp "$OUT"/*.json .
check_stock
