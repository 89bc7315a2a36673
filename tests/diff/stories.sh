#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# diff, and report's warning of unrelated runs, on made-up traces.
source "$(dirname "$0")/../lib.sh"
need python3

PYTHONPATH=$TESTS/rules python3 -B "$TESTS/diff/stories.py"
