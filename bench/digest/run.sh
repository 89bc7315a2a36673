#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What `report` takes for the digests of a large job. See docs/performance.md.
# RANKS=1024 makes the job smaller, for a quick look.
# shellcheck source=../../tests/lib.sh
. "$(dirname "$0")/../../tests/lib.sh"
need mkjob python3

PYTHONPATH=$SOURCE/bench python3 -B "$SOURCE/bench/digest/digests.py" "${RANKS:-16384}"
