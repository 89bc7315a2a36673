#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# The page, in Chromium.
. "$(dirname "$0")/common.sh"

need chromium
for name in small hostile wide long odd; do
	scenario $name $name
	ibvtrace report --html $name.html $name >/dev/null
done
scenario small control --without post_send,post_recv,completion
ibvtrace report --html control.html control >/dev/null
python3 "$TESTS/report/scenarios.py" small | grep '"provider": "host"' | mktrace ports
ibvtrace report --html ports.html ports >/dev/null
ibvtrace report --html stretch.html --from 100ms --to 200ms long >/dev/null
PYTHONPATH=$TESTS/rules python3 -c 'import slow_stories; slow_stories.print_example()' | mktrace job
ibvtrace report --html job.html job >/dev/null
python3 "$TESTS/report/page.py"
