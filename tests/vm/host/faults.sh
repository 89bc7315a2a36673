# shellcheck shell=bash
# The programs of faults.c behave the same untraced, idle and recorded.
source "$(dirname "$0")/../../lib.sh"

outcome() { sed -E 's/ ms=[0-9]+//' "$OUT/$1.txt"; }

for scenario in $(faults --list); do
	expect_match "$OUT/$scenario.untraced.txt" '^client: .*ok=[0-9]'
	! grep 'setup=' "$OUT/$scenario.untraced.txt" || fail "$scenario did not get going"
	for mode in idle recorded; do
		expect_eq "$scenario, $mode" "$(outcome "$scenario.untraced")" "$(outcome "$scenario.$mode")"
	done
done
