#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Exit statuses, and what is said of input and output that cannot be used.
. "$(dirname "$0")/common.sh"

scenario small trace
expect_status 0 ibvtrace report trace
expect_eq "messages" "" "$(cat err)"
expect_status 1 ibvtrace report --check --json trace
expect_json out '.findings[0].rule' bad-rkey

expect_status 2 ibvtrace report
expect_status 2 ibvtrace report --json --html - trace
expect_status 2 ibvtrace report missing
expect_match err 'missing.*No such file'
mkdir folder
expect_status 2 ibvtrace report folder
expect_match err 'folder.* trace'

# A real recording of a program that uses no verbs.
ibvtrace record -o empty -- true 2>/dev/null
expect_status 2 ibvtrace report --check empty
expect_match err 'no verbs events'

scenario wide cut
whole=$(ibvtrace report --json cut | jq .events)
stream=$(find cut -type f ! -name metadata -printf '%s %p\n' | sort -n | tail -n 1 | cut -d' ' -f2)
truncate -s -1000 "$stream"
expect_status 3 ibvtrace report --json cut
expect_match err 'truncated|cut short'
expect_json out "[.complete, (.problems | length), .events > $whole / 2, .events < $whole]" '[false,1,true,true]'
expect_status 1 ibvtrace report --check cut trace

# The page is private, and an old one survives a failure.
expect_status 0 ibvtrace report --html page.html trace
expect_match out '^error  bad-rkey'
expect_eq "mode" 600 "$(stat -c %a page.html)"
ibvtrace report --html - trace | cmp - page.html
cp page.html before.html
expect_status 2 ibvtrace report --html page.html folder
expect_status 2 ibvtrace report --html page.html empty
cmp page.html before.html
expect_eq "files" page.html "$(find . -name '*page.html*' -printf %f)"
expect_status 2 ibvtrace report --html missing/page.html trace
expect_match err 'missing/page.html.*No such file'
expect_status 2 ibvtrace report --html /dev/full trace
expect_match err 'No space left'
expect_status 2 bash -c 'ibvtrace report --json trace >/dev/full'
expect_match err 'cannot write'

# Colour is for terminals only.
need script
on_terminal() { TERM=xterm script -qec "ibvtrace report trace" /dev/null </dev/null; }
NO_COLOR='' on_terminal >coloured
expect_match coloured $'\033\\[1;31merror'
NO_COLOR=1 on_terminal >plain
expect_eq "escapes" 0 "$(cat plain <(ibvtrace report trace) | tr -dc '\033' | wc -c)"
