#!/bin/bash
# What tracing costs the traced program. docs/performance.md gives the method.
# Arguments choose among: instructions time shapes bytes perftest syscalls
# shellcheck source=../../tests/lib.sh
source "$(dirname "$0")/../../tests/lib.sh"
need lttng valgrind python3 ib_send_lat overhead-workload overhead-shapes babeltrace2 strace rping mpi-job

export PYTHONPATH=$SOURCE/bench
lttng-sessiond --daemonize --no-kernel
(($#)) || set -- instructions time shapes bytes perftest syscalls
missed=0
for part; do
	[[ $part =~ ^(shapes|bytes)$ ]] && script=packed || script=overhead
	python3 -B "$SOURCE/bench/overhead/$script.py" "$part" || missed=1
done
exit $missed
