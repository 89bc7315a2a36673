# shellcheck shell=bash
# Each mistake of tests/cases/reports that needs no kernel device is named on shm0.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/rules/record-reports.sh
source "$TESTS/rules/record-reports.sh"
need python3

chosen_scenarios | sed '/ vm/d' >list
record_reports list shm0 0 --shm --buffers 2M --read-every 0.01 --metadata-every 3600
python3 -B "$TESTS/rules/judge_reports.py" shm plain checked
