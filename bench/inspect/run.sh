#!/bin/bash
# How long it takes to find the objects of a large process, on libmlx5 with no tracer. Half of its
# memory is one block, and half is blocks of 4000 bytes that come before the objects in the heap.
#
# MIB sets the resident memory, and QPS the number of QPs.
# shellcheck source=../../tests/lib.sh
source "$(dirname "$0")/../../tests/lib.sh"
# shellcheck source=../../tests/ucx/common.sh
source "$TESTS/ucx/common.sh"
# shellcheck source=../../tests/memory/common.sh
source "$TESTS/memory/common.sh"
QPS=${QPS:-10000} MIB=${MIB:-16384}

new_adapter
WAIT_LIMIT_S=600 start_subject on_adapter "$SUBJECT" stuck "$QPS" "$MIB"
start=${EPOCHREALTIME/./}
# The search and two looks, as `ibvtrace inspect` takes them.
echo | "$LOOK" "$subject" 0 >looks
took=$(((${EPOCHREALTIME/./} - start) / 1000))
resident=$(awk '/^VmRSS/ { print int($2 / 1024) }' "/proc/$subject/status")
stop_subject

expect_eq "QPs in two looks" $((2 * (QPS + 6))) "$(grep -c '^qp ' looks)"
expect_match looks "^qp $(number_of waiting) sends=3 "
echo "$resident MiB resident, $((QPS + 6)) QPs: $took ms"
echo "target, under 5 s: $( ((took < 5000)) && echo met || echo MISSED)"
((took < 5000))
