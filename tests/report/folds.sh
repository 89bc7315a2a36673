#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What a job's report folds into one line.
. "$(dirname "$0")/common.sh"

need chromium
PYTHONPATH=$TESTS/rules python3 "$TESTS/report/folds.py"
