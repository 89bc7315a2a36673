#!/bin/bash
# What tracing costs the traced program. docs/performance.md gives the method.
# Arguments choose among: instructions time perftest
# shellcheck source=../../tests/lib.sh
source "$(dirname "$0")/../../tests/lib.sh"
need lttng valgrind python3 ib_send_lat overhead-workload

lttng-sessiond --daemonize --no-kernel
python3 "$SOURCE/bench/overhead/overhead.py" "$@" || exit
