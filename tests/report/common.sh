# shellcheck shell=bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
need jq python3
export PYTHONDONTWRITEBYTECODE=1

# scenario NAME FOLDER [MKTRACE_OPTION...]: makes a trace of one of scenarios.py.
scenario() { python3 "$TESTS/report/scenarios.py" "$1" | mktrace "${@:3}" "$2"; }

# expect_near FILE JQ_FILTER VALUE: within the 1.6% that a percentile promises.
expect_near() { expect_json "$1" "$2 | if (. / $3 - 1 | fabs) <= 0.016 then \"near\" else . end" near; }
