# shellcheck shell=bash
# Runs every scenario of faults.c untraced, with the loader but no recording, and recorded. Keeps
# SCENARIO.{untraced,idle,recorded,blind}.txt, and the traces SCENARIO/ and SCENARIO-blind/.
source "$(dirname "$0")/../guest.sh"

use_public_copy
lttng-sessiond --daemonize --no-kernel
for scenario in $(faults --list); do
	echo "$scenario, from $SECONDS s"
	export FAULT=$scenario
	faults rxe0 1 - >"$scenario.untraced.txt" 2>&1
	LD_PRELOAD=$LOADER faults rxe0 1 - >"$scenario.idle.txt" 2>&1
	ibvtrace record -q --buffers 1M -o "$scenario" -- faults rxe0 1 - >"$scenario.recorded.txt"
	FAULT_BLIND=1 ibvtrace record -q --buffers 1M -o "$scenario-blind" -- faults rxe0 1 - >"$scenario.blind.txt"
	cp -r "$scenario"{,-blind,.*.txt} "$OUT"
done
