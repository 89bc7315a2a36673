# shellcheck shell=bash
# Runs slow_stories.py.
source "$(dirname "$0")/../lib.sh"
need python3

python3 -B "$TESTS/rules/slow_stories.py" "$@"
