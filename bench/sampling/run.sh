#!/bin/bash
# What sampling costs a thread that writes mlx5's rings itself, as fast as it can.
# shellcheck source=../../tests/record/common.sh
source "$(dirname "$0")/../../tests/record/common.sh"
start_daemon

# The first step spends the credit with which sampling starts.
read -ra steps <<<"post=100000000 $(printf 'time=2000000 %.0s' $(seq "${ROUNDS:-400}"))"

# median COLUMN
median() { cut -d' ' -f"$1" figures | sort -g | awk '{ all[NR] = $1 } END { print all[int(NR / 2) + 1] }'; }

printf '%-10s %12s %10s %10s %8s\n' signalled 'a request' slowdown monitor both
status=0
for signal in 64 1; do
	# The two sets of rings lie differently in the caches, whether or not one is sampled.
	direct-driver init_obj signal=$signal "${steps[@]}" | sed '$d' >figures
	bias=$(median 2)
	ibvtrace record -q -o trace$signal --detail control -- \
		direct-driver init_obj signal=$signal "${steps[@]}" | sed '$d' >figures
	report trace$signal
	expect_json report.json '.qps[0].sends.sampled' true
	# The monitor's time is lost to the thread only if the two share a CPU.
	awk -v signal=$signal -v ns="$(median 1)" -v ratio="$(median 2)" -v bias="$bias" '
		{ monitor += $3; wall += $4 }
		END {
			slowdown = 100 * (ratio / bias - 1)
			share = 100 * monitor / wall
			printf "%-10s %9.1f ns %+9.2f%% %9.2f%% %7.2f%%\n", "1 in " signal, ns, slowdown,
				share, slowdown + share
			exit slowdown + share >= 2
		}' figures || status=1
done
echo "target, both together under 2%: $([ $status = 0 ] && echo met || echo MISSED)"
exit $status
