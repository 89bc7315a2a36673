# shellcheck shell=bash
# The programs of faults.c behave the same untraced, idle and recorded.
source "$(dirname "$0")/../../lib.sh"

outcome() { sed -E 's/ ms=[0-9]+//' "$1.txt"; }

tar -xf "$OUT/runs.tar"
for scenario in $(faults --list); do
	expect_match "untraced.$scenario.txt" '^client: .*ok=[0-9]'
	! grep 'setup=' "untraced.$scenario.txt" || fail "$scenario did not get going"
	for mode in idle recorded; do
		expect_eq "$scenario, $mode" "$(outcome "untraced.$scenario")" "$(outcome "$mode.$scenario")"
	done
done
