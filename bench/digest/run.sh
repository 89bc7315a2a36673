#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What `report` takes for the digests of a large job. FULL=1 makes it 16,384 ranks, which takes
# minutes. See docs/performance.md.
# shellcheck source=../../tests/lib.sh
. "$(dirname "$0")/../../tests/lib.sh"
need python3

python3 -B "$SOURCE/bench/reader/digests.py" "$([ -n "${FULL:-}" ] && echo 16384 || echo 4096)"
