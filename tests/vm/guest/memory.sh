# shellcheck shell=bash
# Reads rxe's rings from outside a process.
source "$(dirname "$0")/../../lib.sh"
# shellcheck source=../../memory/common.sh
source "$TESTS/memory/common.sh"

SIGNALED='\?' expect_stuck env
expect_healthy 10 env
