#!/bin/bash
# A sweep of all ports: odd names, rates and ranks, Prometheus, and nodes that do not answer.
# shellcheck source=sim.sh
. "$(dirname "$0")/sim.sh"
need promtool

odd='rack "7", C:\new\x'
fattree 2 1 2 | sed -e '/^Hca/s/# "host1 mlx5_0"/# rack "7", C:\\new\\x/' -e '/^Hca/s/"host2 mlx5_0"/"-"/' \
	-e '/^Hca/s/host3 mlx5_0/\x1b[2J\xff/' >net
fabric_up net
ports() { expect_status "$1" sim ibvtrace ports --fabric "${@:2}"; }

console "PerformanceSet $(leaf 1)[5] PortCounters."{PortXmitWait=123,LinkDownedCounter=255,PortXmitData=4294967295} \
	"PerformanceSet $(leaf 1)[5] PortCountersExtended.PortXmitData=5000000000"
ports 0 --json
expect_json out '[.complete, (.ports | length)]' '[true,18]'
expect_json out '.ports[] | select(.name == "leaf1" and .port == 5) |
	[.counters.PortXmitWait, .counters.PortXmitData, .xmit_bytes, .saturated, .state]' \
	'[123,5000000000,20000000000,["LinkDownedCounter"],"Down"]'
expect_json out '.ports[-3].name' "$odd"
expect_json out '.ports[-2].name' null
# An agent that has every counter in 64 bits is asked once; one that has none leaves them saturated.
SHIM_CAP2=2 SHIM_LOG=$TMP/mads ports 0 --json
expect_eq "queries for counters" "18 001d" "$(grep -oP '^class 04 .* attribute \K001.' mads | uniq -c | xargs)"
SHIM_CAP=1000 ports 0 --json
expect_json out '[.ports[].saturated[]]' '["LinkDownedCounter","PortXmitData"]'
ports 0
expect_match out '^leaf1 +[0-9]+ +5 Down +18.6 GiB +0 B +123  LinkDownedCounter 255 \(saturated\)$'
expect_match out '^0x0002c90300000031 '
! grep -q $'\x1b' out || fail "an escape sequence reached the terminal"

printf '%s "core \\ switch"\n' "$(guid "$(spine 0)")" >names
ports 0 --prometheus --node-name-map "$TMP/names" -o "$TMP/ib.prom"
promtool check metrics <ib.prom
leaf1='port="5",guid="0x0002c90200001001",name="leaf1"'
for line in "ibvtrace_port_transmit_bytes_total{$leaf1} 20000000000" \
	"ibvtrace_port_events_total{$leaf1,counter=\"PortXmitWait\"} 123" \
	"ibvtrace_port_saturated{$leaf1,counter=\"LinkDownedCounter\"} 1" \
	'name="rack \"7\", C:\\new\\x"' 'name="core \\ switch"' 'ibvtrace_ports_complete 1'; do
	grep -qF -- "$line" ib.prom || fail "no $line in ib.prom"
done
! grep -q QP1Dropped ib.prom || fail "an unsupported counter has a sample"
expect_eq "series that are there twice" "" "$(grep -v '^#' ib.prom | sed 's/ [0-9]*$//' | sort | uniq -d)"

# The output is a pipe that is read only after the changes, so they fall inside the interval.
console "PerformanceSet $(spine 0)[4] PortCounters.PortRcvErrors=900"
after_first_round rounds simfabric run ibvtrace ports --fabric --json --interval 1ms \
	-o "$TMP/rounds" --count 2 2>err
watcher=$!
console "PerformanceSet $(leaf 0)[4] PortCounters.PortXmitWait=70000" \
	"PerformanceSet $(leaf 0)[5] PortCounters.PortXmitDiscards=5" \
	"PerformanceSet $(leaf 1)[4] PortCounters.SymbolErrorCounter=40" \
	"PerformanceSet $(spine 0)[4] PortCounters.PortRcvErrors=2"
cat rounds >second
wait $watcher
expect_json second '[.ports[:4][] | "\(.name) \(.port)"]' '["leaf1 4","spine0 4","leaf0 5","leaf0 4"]'
expect_json second '.ports[0] | [.deltas.SymbolErrorCounter, .rates.SymbolErrorCounter > 0, .reset]' '[40,true,[]]'
expect_json second '.ports[1] | [.deltas.PortRcvErrors, .reset]' '[2,["PortRcvErrors"]]'
ports 0 --interval 10ms --top 3
expect_match out '^\(the worst 3 of 18 ports\)$'

# A host that is powered off costs its own port.
console "Unlink $(host 3)"
ports 0 --json
expect_json out '[.complete, (.ports | length)]' '[true,17]'

# So does one whose link is up but that answers nothing, or no performance query.
console "Error $(host 2) 100" "Error $(host 1) 100 1"
ports 3 --json
expect_json out '[.complete, [.ports[] | select(.error) | [.name, .error, .counters]]]' \
	"$(jq -cn --arg odd "$odd" '[false, [[$odd, "no answer", {}]]]')"
expect_json out '[.ports[] | select(.counters.PortXmitData != null)] | length' 15
ports 3 --prometheus
promtool check metrics <out
expect_match out '^ibvtrace_ports_complete 0$'
expect_status 3 sim ibvtrace ports --json 999 1
expect_json out '.ports[0] | [.lid, .guid, .error]' '[999,null,"no answer"]'
