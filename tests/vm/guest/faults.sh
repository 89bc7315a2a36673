# shellcheck shell=bash
# Runs every scenario of faults.c untraced, with the loader but no recording, recorded, and recorded
# while it reads no events. Keeps MODE.SCENARIO.txt, and for the last two modes the trace MODE/ and
# the clients' PIDs in MODE.clients. Starting a recording is slow, so each holds all scenarios.
source "$(dirname "$0")/../guest.sh"

# run_scenarios MODE VARIABLE=VALUE...: one after the other, as some would disturb their neighbours.
run_scenarios() {
	local scenario
	for scenario in $(faults --list); do
		env "${@:2}" FAULT="$scenario" faults rxe0 1 - >"$1.$scenario.txt" 2>&1 &
		echo "$scenario $!" >>"$1.clients"
		wait $! || return
	done
}
export -f run_scenarios

# record_scenarios MODE VARIABLE=VALUE...
record_scenarios() { ibvtrace record -q --buffers 1M --read-every 0.05 --metadata-every 3600 -o "$1" -- bash -c 'run_scenarios "$@"' - "$@"; }

use_public_copy
lttng-sessiond --daemonize --no-kernel
run_scenarios untraced
run_scenarios idle LD_PRELOAD="$LOADER"
record_scenarios recorded
record_scenarios blind FAULT_BLIND=1
tar -cf "$OUT/runs.tar" ./*.txt {recorded,blind}{,.clients}
