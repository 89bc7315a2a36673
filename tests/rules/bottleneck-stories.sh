# shellcheck shell=bash
source "$(dirname "$0")/../lib.sh"
need python3

python3 -B "$TESTS/rules/bottleneck_stories.py"
