#!/bin/bash
# `ports --fabric` and `links --diff` against the stock tools, on 4,020 simulated nodes.
# shellcheck source=../../tests/fabric/sim.sh
. "$(dirname "$0")/../../tests/fabric/sim.sh"
need ibqueryerrors iblinkinfo

ROUNDS=${ROUNDS:-5}
export SIM_SHIM='' SIM_TIMEOUT=600

fattree 120 60 32 >net
simfabric up net -N 5000 -S 300 -P 30000
simfabric sm
sim ibnetdiscover --cache "$TMP/cache" >/dev/null 2>&1
expect_status 0 sim ibvtrace links --save "$TMP/snapshot"
expect_status 0 sim ibvtrace ports --fabric --json
echo "$(jq '.nodes | length' snapshot) nodes, $(jq '.ports | length' out) ports; the median of $ROUNDS runs, taken in turn"

# measure NAME COMMAND...: adds the microseconds that it takes to the file NAME.
measure() {
	local start=${EPOCHREALTIME/./}
	sim "${@:2}" >output 2>errors || fail "${*:2}: $(tail -n 3 errors)"
	echo $((${EPOCHREALTIME/./} - start)) >>"$1"
}
median() { sort -n "$1" | sed -n "$(((ROUNDS + 1) / 2))p"; }

for _ in $(seq "$ROUNDS"); do
	measure ibqueryerrors ibqueryerrors --skip-sl --counters
	measure ports ibvtrace ports --fabric
	measure iblinkinfo iblinkinfo --diff "$TMP/cache"
	measure links-cache ibvtrace links --diff "$TMP/cache"
	measure links-snapshot ibvtrace links --diff "$TMP/snapshot"
done

# judge WHAT OURS THEIRS LEAST_RATIO
status=0
judge() {
	awk -v what="$1" -v ours="$(median "$2")" -v tool="$3" -v theirs="$(median "$3")" -v least="$4" 'BEGIN {
		met = theirs / ours >= least
		printf "%-22s %5.2f s, %-13s %5.2f s: %.2f times as fast; at least %s: %s\n", what, ours / 1e6,
			tool, theirs / 1e6, theirs / ours, least, met ? "met" : "MISSED"
		exit !met
	}' || status=1
}
judge "ports --fabric" ports ibqueryerrors 1.5
judge "links --diff CACHE" links-cache iblinkinfo 1
judge "links --diff SNAPSHOT" links-snapshot iblinkinfo 1
exit $status
