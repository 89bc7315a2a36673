#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# The page, in Chromium. Arguments name the tests of page.py and tasks.py to run.
. "$(dirname "$0")/common.sh"
# shellcheck source=../shm/common.sh
. "$TESTS/shm/common.sh"

need chromium
export PYTHONPATH=$TESTS/rules
for name in small hostile lengthy wide long odd; do
	scenario $name $name
	ibvtrace report --html $name.html $name >/dev/null
done
scenario small control --without post_send,post_recv,completion
ibvtrace report --html control.html control >/dev/null
python3 "$TESTS/report/scenarios.py" small | grep '"provider": "host"' | mktrace ports
ibvtrace report --html ports.html ports >/dev/null
ibvtrace report --html stretch.html --from 100ms --to 200ms long >/dev/null
python3 -c 'import slow_stories; slow_stories.print_example()' | mktrace job
ibvtrace report --html job.html job >/dev/null
ibvtrace digest -o long.digest long
ibvtrace report --html digest.html long.digest >/dev/null
python3 "$TESTS/report/task_scenarios.py" hang |
	mktrace --without post_send,post_recv,post_sge,completion hang
ibvtrace report --html hang.html hang >/dev/null

# page NAME SCENARIO [NUMBER...]: makes NAME.html of one of task_scenarios.py.
page() {
	python3 "$TESTS/report/task_scenarios.py" "${@:2}" | mktrace "$1"
	ibvtrace report --html "$1.html" "$1" >/dev/null
}
for name in queues stale stall churn tail leak lone; do page $name $name; done
page 16 job 16 8
page 130 job 130
if [ -n "${FULL:-}" ]; then
	page 16384 job 16384 1 1
	page 256 job 256 128 1
fi

if grep -q 'ENABLE_LTTNG 1' "$BUILD/include/config.h"; then
	need ib_write_bw
	export -f pair free_port listening wait_for fail
	ibvtrace record --shm -o perftest -- bash -c 'pair ib_write_bw -F -q 16 -s 4096 -n 200'
	ibvtrace report --json --html perftest.html perftest >perftest.json
fi
python3 "$TESTS/report/page.py" "$@"
