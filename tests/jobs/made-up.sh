# shellcheck shell=bash
# Runs the stories of jobs that hang or lose a rank.
source "$(dirname "$0")/../lib.sh"
need python3

python3 -B "$TESTS/rules/job_stories.py" "$@"
