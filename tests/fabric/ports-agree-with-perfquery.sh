#!/bin/bash
# Every field of every attribute is what perfquery reads, and unsupported is not zero.
# shellcheck source=sim.sh
. "$(dirname "$0")/sim.sh"

fattree 1 1 2 >net
fabric_up net
lid=$(lid_of leaf0)
ports() { expect_status 0 sim ibvtrace ports "$@"; }

console "PerformanceSet $(leaf 0)[1] PortCounters.PortXmitWait=123"
ports --json "$lid" 1
expect_json out '.ports[0] | [.counters.PortXmitWait, .guid, .lid, .port, .name, .saturated]' \
	"[123,\"$(guid "$(leaf 0)")\",$lid,1,\"leaf0\",[]]"
ports "$lid" 1
expect_match out '^  PortXmitWait +123$'
SHIM_CAP=0300 ports --json "$lid" 1
expect_json out '.ports[0] | [.counters.PortXmitWait, .unsupported]' '[null,["QP1Dropped","PortXmitWait"]]'
SHIM_CAP=0300 ports "$lid" 1
expect_match out '^  PortXmitWait +unsupported$'

# agree COUNT OPTION...: and with all bits set, each counter is saturated, which checks its width.
agree() {
	SHIM_FILL=0 sim perfquery "${@:2}" "$lid" 2 >theirs 2>/dev/null
	SHIM_FILL=0 ports --json "${@:2}" "$lid" 2
	python3 "$TESTS/fabric/compare-perfquery.py" theirs out "$1"
	expect_json out '.ports[0].saturated' '[]'
	SHIM_FILL=ff ports --json "${@:2}" "$lid" 2
	expect_json out '.ports[0].saturated | length' "$1"
}
SHIM_CAP=9300 agree 18
SHIM_CAP=1200 agree 8 -x
SHIM_CAP=1400 agree 4 -x
SHIM_CAP=9200 SHIM_CAP2=2 agree 22 --extended
agree 38 -T
SHIM_CAP=5300 SHIM_FEC=2 agree 17 --extended_speeds
SHIM_CAP=5300 SHIM_FEC=4 agree 17 -T
SHIM_CAP=5300 SHIM_FEC=3 agree 38 -T
SHIM_CAP=5300 agree 38 -T
SHIM_CAP=1300 SHIM_FEC=2 agree 38 -T

# The last field, which perfquery cuts off, is bytes 136 to 139.
ports --json -T "$lid" 2
expect_json out '.ports[0].counters.FECUncorrectableBlockCtrLane11' $((0x88898a8b))

SHIM_STATUS=0c ports --json -T "$lid" 2
expect_json out '[.complete, (.ports[0] | (.unsupported | length), ([.counters[]] | unique))]' '[true,38,[null]]'
SHIM_STATUS=1c expect_status 3 sim ibvtrace ports -T "$lid" 2
expect_match err 'refused the query'
SHIM_CAP=1000 ports --json -x "$lid" 2
expect_json out '.ports[0] | [.xmit_bytes, (.unsupported | length)]' '[null,4]'
SHIM_CAP=0200 SHIM_CAP2=2 ports --json -x "$lid" 2
expect_json out '.ports[0].unsupported' '["PortXmitWait","QP1Dropped"]'

# Bytes are words times 4, even past 64 bits.
SHIM_FILL=ff ports --json "$lid" 2
expect_match out '"xmit_bytes":17179869180,'
SHIM_FILL=ff ports --json -x "$lid" 2
expect_match out '"PortXmitData":18446744073709551615,.*"xmit_bytes":73786976294838206460,'
SHIM_FILL=ff ports "$lid" 2
expect_match out 'PortXmitData +4294967295  \(16 GiB\)  saturated'

# By GUID: with no SA it sweeps, and with one it does not.
adapter=$(lid_of "host1 mlx5_0")
ports --json -G 0x0002C90300000021
expect_json out '[.ports[] | .lid, .port, .name]' "[$adapter,1,\"host1 mlx5_0\"]"
ports --json -G "$(guid "$(host 1)")" 1
expect_json out '.ports[0].lid' "$adapter"
ports --json -a -G "$(guid "$(leaf 0)")"
expect_json out '[.ports[].port]' '[1,2,3,4,5]'
ports --json "$lid" 255
expect_json out '.ports[0] | [.counters.PortXmitWait, .state, .rate, .rate_gbps]' '[123,null,null,null]'
expect_status 2 sim ibvtrace ports -G 0x1234
expect_match err 'no port has GUID 0x0000000000001234'

OSM_TMP_DIR=$SIMDIR/osm OSM_CACHE_DIR=$SIMDIR/osm SIM_SHIM='' \
	simfabric run opensm -e -F /dev/null -f "$TMP/sm.log" >sm.out 2>&1 &
at_exit kill $!
sa_answers() { sim perfquery -G 0x0002c90300000021 1 >/dev/null 2>&1; }
wait_for sa_answers
SHIM_LOG=$TMP/mads ports --json -G 0x0002c90300000021
expect_json out '.ports[0].lid' "$adapter"
expect_eq "queries by directed route" 1 "$(grep -c '^class 81' mads)"

refused() {
	expect_status 2 sim ibvtrace ports "${@:2}"
	expect_match err "$1"
}
refused "bad port: '257' is not a number from 0 to 255" "$lid" 257
refused "bad port: 'abc'" "$lid" abc
refused "bad LID: '49152'" 49152 1
refused "has no port 6" "$lid" 6
refused "is a switch: give a port" -R "$lid"
refused "R reads nothing for -o" -R -o "$TMP/theirs" "$lid" 1
refused "-P: '257'" -P 257 "$lid" 1
refused "cannot open mlx9_9" -C mlx9_9 "$lid" 1
