# shellcheck shell=bash
# Each mistake of tests/cases/reports is named on kernel rxe.
source "$(dirname "$0")/../../lib.sh"
need python3

tar -xf "$OUT/recordings.tar"
python3 -B "$TESTS/rules/judge_reports.py" rxe plain checked
