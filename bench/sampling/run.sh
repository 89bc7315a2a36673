#!/bin/bash
# What sampling costs a thread that writes mlx5's rings itself, as fast as it can.
# shellcheck source=../../tests/record/common.sh
source "$(dirname "$0")/../../tests/record/common.sh"
start_daemon

# The first second spends the credit with which sampling starts.
read -ra steps <<<"post=100000000 $(printf 'time=10000000 %.0s' {1..20})"

# measure PLACE SIGNAL PREFIX...: turn about, so that a slow period of the machine's hits both alike.
measure() {
	local place=$1 signal=$2 round
	shift 2
	for round in $(seq "${ROUNDS:-5}"); do
		LD_PRELOAD=$LOADER "$@" direct-driver init_obj signal="$signal" "${steps[@]}" |
			sed "\$d; s/^/$place $signal idle /"
		ibvtrace record -q -o "$place$signal-$round" -- "$@" direct-driver init_obj \
			signal="$signal" "${steps[@]}" | sed "\$d; s/^/$place $signal sampled /"
	done
}

for signal in 64 1; do
	measure apart $signal env
	measure shared $signal "${ON_ONE_CPU[@]}"
done >figures

# A slice is long enough to hold many looks. The lower quartile leaves out the machine's noise.
sort -k4,4n figures | awk '
	{ values[$1, $2, $3, ++count[$1, $2, $3]] = $4 }
	function quartile(place, signal, run) {
		return values[place, signal, run, int(count[place, signal, run] / 4) + 1]
	}
	function row(place, signal, idle, cost) {
		idle = quartile(place, signal, "idle")
		cost = 100 * (quartile(place, signal, "sampled") / idle - 1)
		printf "%-7s %9s %9.2f ns %+7.1f%%\n", place, "1 in " signal, idle, cost
		if (cost > worst)
			worst = cost
	}
	END {
		printf "%-7s %9s %12s %8s\n", "CPU", "signalled", "unrecorded", "sampled"
		row("apart", 64); row("apart", 1); row("shared", 64); row("shared", 1)
		printf "\nsampling costs at most %.1f%%; target under 2%%: %s\n", worst,
			worst < 2 ? "met" : "MISSED"
		exit worst >= 2
	}'
