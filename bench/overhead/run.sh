#!/bin/bash
# What tracing costs the traced program. docs/performance.md gives the method.
# Arguments choose among: instructions time perftest syscalls
# shellcheck source=../../tests/lib.sh
source "$(dirname "$0")/../../tests/lib.sh"
need lttng valgrind python3 ib_send_lat overhead-workload strace rping mpi-job

lttng-sessiond --daemonize --no-kernel
python3 -B "$SOURCE/bench/overhead/overhead.py" "$@" || exit
