#!/bin/bash
# Profiles stock ping-pongs and perftest on rxe.
# shellcheck source=../../profile/lib.sh
source "$(dirname "$0")/../../profile/lib.sh"

run_stock --stages=all rxe0 --gid-idx=1 --gid-index=1
cp ./*.json "$OUT"
