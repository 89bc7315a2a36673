# shellcheck shell=bash
# Runs stories.py, and compares digests with traces in the stories of late polls.
source "$(dirname "$0")/../lib.sh"
need python3

PYTHONPATH=$TESTS/rules python3 -B "$TESTS/digest/stories.py" "$@"
(($#)) || DIGESTS=one python3 -B "$TESTS/rules/bottleneck_stories.py" LatePolling
