# shellcheck shell=bash
# Runs stories.py.
source "$(dirname "$0")/../lib.sh"
need python3

PYTHONPATH=$TESTS/rules python3 -B "$TESTS/digest/stories.py" "$@"
